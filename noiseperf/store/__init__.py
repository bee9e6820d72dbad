"""Safe writes, tables as people save them, results folders and the cache."""
