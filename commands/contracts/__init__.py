"""Operations with which a source's owner edits its contract."""
