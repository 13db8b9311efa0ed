"""Operations on groups and grants, and the questions that other features ask of them."""
