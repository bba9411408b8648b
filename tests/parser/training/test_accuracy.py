"""The shipped default on real data, so that a change that costs accuracy fails."""

import arcsweep


def test_the_default_learns_wolof_from_a_quarter_of_its_trees(treebanks, tmp_path):
    """Seeds 0 to 4 give 56.3 to 58.1 on UD 2.16."""
    [wolof] = treebanks.rglob("UD_Wolof-WTB")
    result = arcsweep.train(treebank=wolof, train_fraction=0.25, epochs=10, out=tmp_path / "m", device="cpu")
    assert result["dev"]["las"] > 54
