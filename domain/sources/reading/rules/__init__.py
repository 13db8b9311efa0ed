"""The rules, in the order in which they apply. Small phrases come first, and clauses that hold them later."""

from domain.sources.reading.rules import figures, filters, naming, ranking, references

RULES = (*references.RULES, *naming.RULES, *filters.PHRASES, *figures.RULES, *filters.CLAUSES, *ranking.RULES)
