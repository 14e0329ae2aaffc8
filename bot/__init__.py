"""crashbot: a GitHub bot that triages crash reports."""
