"""Safe writes, the ledger of outputs, the cache, and migrations of stored files."""
