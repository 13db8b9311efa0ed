from adapters.models.embedder import OnnxEmbedder
from ops.settings import DEFAULT_EMBEDDER


def test_texts_that_mean_the_same_lie_nearer_and_a_vector_does_not_depend_on_its_batch():
    embedder = OnnxEmbedder(DEFAULT_EMBEDDER)
    bill, invoice, giraffe = embedder.embed(["an unpaid bill", "an overdue invoice", "a tall giraffe"])
    assert bill @ invoice > bill @ giraffe + 0.2
    assert (embedder.embed(["an unpaid bill"])[0] == bill).all()
