"""Where the rows of a table live: in this process, on workers, or column by column at sites."""
