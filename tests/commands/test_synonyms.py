import pytest

from domain.errors import Conflict, Invalid, NotFound
from domain.sources.proposals import SynonymProposed
from tests.support.installation import add_person, events, rows_of


def test_a_repeated_proposal_adds_nothing(shop, brain):
    first = shop.do("propose_synonym", source="shop", phrase="takings", means="revenue")
    assert shop.do("propose_synonym", source="shop", phrase=" Takings ", means="Revenue") == first
    assert sum(isinstance(each.event, SynonymProposed) for each in events(brain)) == 1


def test_only_someone_who_may_ask_the_source_proposes_and_only_other_words(shop, brain):
    with pytest.raises(NotFound):
        add_person(brain, "mia@example.com").do("propose_synonym", source="shop", phrase="takings", means="revenue")
    with pytest.raises(Invalid):
        shop.do("propose_synonym", source="shop", phrase="Revenue", means="revenue")


def test_an_accepted_synonym_answers_at_once_and_approves_no_waiting_draft(shop):
    proposal = shop.do("propose_synonym", source="shop", phrase="dosh", means="revenue")
    assert shop.ask("dosh in 2023").status != "answered"
    version = shop.do("get_contract", source="shop").version
    shop.do("set_measure", source="shop", version=version, name="revenue", formula="SUM(orders.freight)")
    shop.do("accept_synonym", source="shop", id=proposal.id)
    assert rows_of(shop.ask("dosh in 2023")) == [[540]]
    review = shop.do("review_contract", source="shop")
    assert [(each.part, each.name) for each in review.changes] == [("measure", "revenue")]
    assert review.standing.proposals == 0


def test_only_the_owner_decides_and_a_rejected_synonym_does_not_come_back(shop, brain):
    mia = add_person(brain, "mia@example.com")
    shop.do("grant_source", email=mia.email, source="shop")
    proposal = mia.do("propose_synonym", source="shop", phrase="dosh", means="freight")
    for operation, fields in (
        ("list_synonym_proposals", {}),
        ("accept_synonym", {"id": proposal.id}),
        ("reject_synonym", {"id": proposal.id}),
    ):
        with pytest.raises(NotFound):
            mia.do(operation, source="shop", **fields)
    shop.do("reject_synonym", source="shop", id=proposal.id)
    mia.do("propose_synonym", source="shop", phrase="dosh", means="freight")
    assert shop.do("list_synonym_proposals", source="shop").items == []
    with pytest.raises(Conflict):
        shop.do("accept_synonym", source="shop", id=proposal.id)
