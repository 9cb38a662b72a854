"""A network as one SQL query. Importing its modules imports sqlglot."""
