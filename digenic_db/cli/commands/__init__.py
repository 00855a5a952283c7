"""One module for each group of commands. Each defines `app`, and imports nothing heavy until it runs."""
