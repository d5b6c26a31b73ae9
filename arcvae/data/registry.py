"""The treebanks that arcvae knows by name, each pinned to a commit of Universal Dependencies."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Release:
    repository: str
    commit: str
    licence: str
    credit: str
    stem: str  # files are named {stem}-ud-{part}.conllu
    blobs: dict[str, str]  # each part's Git object hash at that commit
    sentences: tuple[int, int, int]  # in the training, development and test parts
    suffix: str = ""  # keeps an old release's folder apart from the current one's

    @property
    def folder(self) -> str:
        return self.repository + self.suffix


RELEASES = {
    "en_ewt": Release(
        "UD_English-EWT",
        "15d613d8447b3478787d4c278730a1e48a945efb",
        "CC BY-SA 4.0",
        "Silveira et al. 2014",
        "en_ewt",
        {
            "train": "34731d23bafeeff233fdcee18ffc0254b1aa0e28",
            "dev": "a994b6990643429070ecc6e236d26ad6a04bfefb",
            "test": "c59667960ae967636606f47bc35f132a5557ad39",
        },
        (12544, 2001, 2077),
    ),
    "fr_sequoia": Release(
        "UD_French-Sequoia",
        "0e45d60d0d6fc41cc4a7a33e33afa8f0a72066d4",
        "LGPL-LR",
        "Candito, Seddah, Perrier, Guillaume",
        "fr_sequoia",
        {
            "train": "11af6d52c3d26887e6616220f9bda5633d1fe223",
            "dev": "b3a73c556e7113909b93a26c0e88f43c20938538",
            "test": "67ec0c0aa6d62e44a24758e5f12ab4f8809f5c8e",
        },
        (2231, 412, 456),
    ),
    "de_lit": Release(
        "UD_German-LIT",
        "ecd5774dfdf1275537d1b62ff0ce87d2e4badfa0",
        "CC BY-NC-SA 4.0",
        "Salomoni",
        "de_lit",
        {"test": "77ffcb7f69a6be4e0b09ba6eb1f5cb86137984a7"},
        (0, 0, 1920),
    ),
    "it_partut": Release(
        "UD_Italian-ParTUT",
        "6adfa9a1fac99927b99a948d9952db502c747cae",
        "CC BY-NC-SA 4.0",
        "Bosco, Sanguinetti",
        "it_partut",
        {
            "train": "4a5430f4d131744bb25ee7b112657edf406ef72a",
            "dev": "0dbcee25f18e18139af09b24d0bb59aea0004884",
            "test": "1255bcc640f383448face49fbddc28e58ea20d72",
        },
        (1781, 156, 153),
    ),
    "es_gsd": Release(
        "UD_Spanish-GSD",
        "f14a913a047ff671106080ca992d8fac8c0a2ccc",
        "CC BY-NC-SA 3.0 US",
        "Ballesteros, Martínez Alonso, McDonald, Pascual, Silveira, Zeman, Nivre",
        "es",
        {
            "train": "50788e267173aededda19dee6a45c71ad6506d1c",
            "dev": "4e4b289fad296731ade7c5a3ccc8abaf6e1f45d6",
            "test": "846cca98c0b78a0a8b19a41f22fca93625b4dffd",
        },
        (14187, 1400, 426),
    ),
    "hi_pud": Release(
        "UD_Hindi-PUD",
        "cddf652429412f5938c6afd7888b05f92daabb9b",
        "CC BY-SA 3.0",
        "Uszkoreit, Macketanz, Petrov, Popel, Zeman and others",
        "hi_pud",
        {"test": "ca784e8a22390a358c4c22e3e5e521d3c6c2adca"},
        (0, 0, 1000),
    ),
    "sv_talbanken": Release(
        "UD_Swedish-Talbanken",
        "463c1eb7176c19e8d7cc54e5f5b0f21d6d6ce44d",
        "CC BY-SA 4.0",
        "Nivre, Smith, Norrman",
        "sv_talbanken",
        {
            "train": "d98ea1fe694a821cf8742ca224ae8ce841175ada",
            "dev": "8ebaa940833811f89cb3658da2e14a44e27d4e77",
            "test": "659a12f982a6c4a3afbc05ac05c30458ad70bdf2",
        },
        (4315, 504, 1219),
    ),
    "wo_wtb": Release(
        "UD_Wolof-WTB",
        "8c3d6d564efe0a88a3926fe8455f258b49b6d455",
        "CC BY-SA 4.0",
        "Dione",
        "wo_wtb",
        {
            "train": "2a58797f62be50b0876420f876098aaf7d6e1c99",
            "dev": "33ea15d273f55dd9ad0e7460368ae8390a7f81a2",
            "test": "749435b2ae99dd0d164b6953a62c1cd8ac9e943f",
        },
        (1188, 449, 470),
    ),
    "ta_ttb": Release(
        "UD_Tamil-TTB",
        "d7432d3963ff9107764d869dd3c6598417884f3d",
        "CC BY-NC-SA 3.0",
        "Ramasamy, Zeman",
        "ta_ttb",
        {
            "train": "75e8c2602588ba104c06fa7a17df85649f5a40be",
            "dev": "b8b0f92b7777ddb203f26861d6b2a55ecbdb0f45",
            "test": "4a6d88c4a2451295221184afcab4bdc417a2c4c5",
        },
        (400, 80, 120),
    ),
}

# Universal Dependencies 2.0 with its test parts, as Wang & Tu used it. The training sizes are from their Table 1.
RELEASES |= {
    "de_gsd_2.0": Release(
        "UD_German-GSD",
        "247f8bd82799d1a31bafbc1fdd3a5fa6b2783cc3",
        "CC BY-NC-SA 3.0 US",
        "Petrov, Seeker, McDonald, Nivre, Zeman",
        "de",
        {
            "train": "8ebd0f5588133c6bb2b1aaa6ab0225980c477038",
            "dev": "db112d7309bbf4b6e48ac17fd45b2a22fd8dce8c",
            "test": "2266abfcf54f1f5d9e16e59cd1bc3e52ed4af890",
        },
        (14118, 799, 977),
        "-2.0",
    ),
    "it_isdt_2.0": Release(
        "UD_Italian-ISDT",
        "11a441a79aea9381cdcd58d7eee0a5abe76d7187",
        "CC BY-NC-SA 3.0",
        "Bosco, Lenci, Montemagni, Simi",
        "it",
        {
            "train": "5666e9fd542ccebc781447341c82d6d18096359b",
            "dev": "4c902d004ec467535106ac7db4659071074de520",
            "test": "e869422310692cd0a766a63d0a14b3b7bc1453c5",
        },
        (12838, 564, 482),
        "-2.0",
    ),
    "es_gsd_2.0": replace(RELEASES["es_gsd"], suffix="-2.0"),
    "hi_hdtb_2.0": Release(
        "UD_Hindi-HDTB",
        "734680a066194b8defb96aeb72c01dab79bc8028",
        "CC BY-NC-SA 4.0",
        "Bhat, Zeman",
        "hi",
        {
            "train": "e93d567719a8f200c7b250c895bb62ec75630f89",
            "dev": "8042dedce576d762a65dc883ffe21cc527a0f911",
            "test": "6dbfc180f40455be77554cd31f337e2a4396bb59",
        },
        (13304, 1659, 1684),
        "-2.0",
    ),
    "sv_talbanken_2.0": Release(
        "UD_Swedish-Talbanken",
        "47978c6a766c25fe03a43f22caa1d043bb069468",
        "CC BY-SA 4.0",
        "Nivre, Smith",
        "sv",
        {
            "train": "28a2b2042ac8dd742ef14083f80e09f1f14498be",
            "dev": "1f45dd232a25207beb1291360ef39e04e6cc9479",
            "test": "bcf31336e2cf7babf96108cad4126d6ab1ff6d5e",
        },
        (4303, 504, 1219),
        "-2.0",
    ),
}
