"""From a database's structure, its data and its owner's definitions to a contract."""
