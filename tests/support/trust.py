"""A scripted model that has earned its freedom."""

import json

from commands.call import Call
from domain.access.actor import operator
from domain.sources import trust
from tests.support.scripted import says

PASSED = trust.Score(asked=12, right=12)


def writes(**reply):
    return says(json.dumps(reply))


DECLINES = writes(cannot="It asks two things.")


def make_trusted(brain, model, sql=False):
    model.native_tools = True
    event = trust.ModelBenched("scripted", PASSED, PASSED if sql else trust.Score())
    for source in brain.database.rows("SELECT id FROM sources"):
        Call(brain, operator()).write(lambda unit, source=source: unit.append(trust.STREAM, source["id"], [event]))
    return model
