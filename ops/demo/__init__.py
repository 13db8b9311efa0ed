"""A made-up fashion wholesaler to try the product on."""
