"""How the product is run: settings, wiring, the CLI and embedded services."""
