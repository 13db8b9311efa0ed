"""From a question to the plans that account for all of it: tokens, links, rules, assembly."""
