"""Operations on conversations and turns."""
