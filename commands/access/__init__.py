"""Operations on people and their credentials."""
