"""Reading debug files and archives of them. All of it runs in a child process."""
