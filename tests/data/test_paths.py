import pytest

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning


def words(path):
    return [sentence.words[0] for sentence in arcvae.read(path)]


def test_a_folder_a_pattern_and_a_list_give_each_file_once(file, tmp_path):
    first, second = file("Owls\n", "a.txt"), file("Moles\n", "b[1].txt")
    file("About\n", "README.txt")
    file("Hidden\n", ".a.txt")
    assert words(tmp_path) == words(tmp_path / "[ab]*.txt") == words([first, second, tmp_path]) == ["Owls", "Moles"]
    assert words(second) == ["Moles"]
    with pytest.raises(ArcvaeError, match="matches this pattern"):
        arcvae.read(tmp_path / "*.conllu")


def test_a_folder_never_gives_a_treebanks_test_part_unasked(file, tmp_path):
    test = file("Voles\n", "xx_yy-ud-test.txt")
    with pytest.raises(ArcvaeError, match="no train part"):
        arcvae.read(tmp_path)
    file("Owls\n", "xx_yy-ud-train.txt")
    file("Moles\n", "dev.txt")
    file("Herons\n", "testament.txt")
    with pytest.warns(ArcvaeWarning, match="dev.txt, xx_yy-ud-test.txt"):
        assert words(tmp_path) == ["Herons", "Owls"]
    assert words(test) == ["Voles"]
