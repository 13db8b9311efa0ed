"""The synonyms that people have proposed."""
