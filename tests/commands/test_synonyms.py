import pytest

from domain.errors import Invalid, NotFound
from domain.sources.proposals import SynonymProposed
from tests.support.installation import add_person, events


def test_a_repeated_proposal_adds_nothing(shop, brain):
    first = shop.do("propose_synonym", source="shop", phrase="takings", means="revenue")
    assert shop.do("propose_synonym", source="shop", phrase=" Takings ", means="Revenue") == first
    assert sum(isinstance(each.event, SynonymProposed) for each in events(brain)) == 1


def test_only_someone_who_may_ask_the_source_proposes_and_only_other_words(shop, brain):
    with pytest.raises(NotFound):
        add_person(brain, "mia@example.com").do("propose_synonym", source="shop", phrase="takings", means="revenue")
    with pytest.raises(Invalid):
        shop.do("propose_synonym", source="shop", phrase="Revenue", means="revenue")
