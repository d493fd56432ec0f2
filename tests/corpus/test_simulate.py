from rumorfield.corpus.simulate import simulate


def test_a_seed_fixes_the_corpus():
    assert simulate(20, seed=3).table().equals(simulate(20, seed=3).table())
    assert not simulate(20, seed=3).table().equals(simulate(20, seed=4).table())


def test_it_needs_no_repair_and_says_that_it_is_simulated(corpus):
    assert corpus.repairs == {}
    assert "simulated" in corpus.name
    assert corpus.fields == {"text", "users", "parents", "times", "profiles"}
