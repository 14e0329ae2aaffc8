"""A git repository to places, changes, owners and releases. The only package that runs git."""
