"""The experiments of Vargas and Castells (2013), "Exploiting the Diversity of User Preferences for
Recommendation", and the figures that it reports for them.
"""

from typing import NamedTuple

from polytaste_models.evaluation.listing import Setting
from polytaste_models.evaluation.protocol import PAPER, Protocol

METRICS = ("ndcg", "alpha_ndcg", "err_ia", "s_recall")
RECOMMENDERS = {"plsa": "pLSA", "listrank": "ListRank"}
LAMBDAS = tuple(step / 10 for step in range(1, 11))


class Cell(NamedTuple):
    value: float
    significant: bool
    """Whether it differs significantly from the baseline."""


class Study(NamedTuple):
    data: str
    table: str
    figure: str
    protocol: Protocol
    methods: dict[str, Setting]
    published: str
    """Rows of recommender, λ, method and `METRICS`, with a star for a significant difference."""

    def cells(self) -> dict[tuple[str, ...], list[Cell]]:
        rows = (line.split() for line in self.published.strip().splitlines())
        return {
            tuple(row[:3]): [Cell(float(x.rstrip("*")), x.endswith("*")) for x in row[3:]] for row in rows
        }


_POOLS = {
    "CS": Setting("subprofile", pool="cs"),
    "S": Setting("subprofile", pool="s"),
    "SU": Setting("subprofile", pool="su"),
}

MOVIES = Study(
    "MovieLens 1M",
    "Table 1",
    "Figure 3",
    PAPER,
    {"expl": Setting("xquad", aspects="all"), **_POOLS},
    """
plsa     base -     0.3992  0.3807  0.2143  0.7132
plsa     0.5  expl  0.3889* 0.4283* 0.2326* 0.7800*
plsa     0.5  CS    0.4159* 0.4299* 0.2430* 0.7414*
plsa     0.5  S     0.4156* 0.4258* 0.2421* 0.7366*
plsa     0.5  SU    0.4154* 0.4232* 0.2406* 0.7351*
plsa     1.0  expl  0.3567* 0.4330* 0.2296* 0.8127*
plsa     1.0  CS    0.3689* 0.4401* 0.2417* 0.7651*
plsa     1.0  S     0.3645* 0.4281* 0.2404* 0.7576*
plsa     1.0  SU    0.3658* 0.4264* 0.2400* 0.7548*
plsa     best expl  0.4000  0.4350* 0.2337* 0.8127*
plsa     best CS    0.4161* 0.4544* 0.2548* 0.7651*
plsa     best S     0.4156* 0.4457* 0.2534* 0.7576*
plsa     best SU    0.4166* 0.4428* 0.2523* 0.7548*
listrank base -     0.2336  0.2320  0.1283  0.7260
listrank 0.5  expl  0.2435* 0.2663* 0.1530* 0.7896*
listrank 0.5  CS    0.2393* 0.2434* 0.1375* 0.7467*
listrank 0.5  S     0.2380* 0.2430* 0.1349* 0.7538*
listrank 0.5  SU    0.2379* 0.2429* 0.1347* 0.7531*
listrank 1.0  expl  0.2429* 0.2936* 0.1702* 0.8241*
listrank 1.0  CS    0.2515* 0.2914* 0.1859* 0.7820*
listrank 1.0  S     0.2277  0.3008* 0.1889* 0.8194*
listrank 1.0  SU    0.2275  0.2997* 0.1888* 0.8175*
listrank best expl  0.2450* 0.2936* 0.1702* 0.8241*
listrank best CS    0.2515* 0.2914* 0.1859* 0.7820*
listrank best S     0.2464* 0.3008* 0.1889* 0.8194*
listrank best SU    0.2460* 0.2997* 0.1888* 0.8175*
""",
)

MUSIC = Study(
    "Last.fm 1K",
    "Table 2",
    "Figure 4",
    # The paper splits by time, but the HetRec play counts have none.
    Protocol(test_share=0.4, test_items=True),
    {"all": Setting("xquad", aspects="all"), "top": Setting("xquad", aspects="top"), **_POOLS},
    """
plsa     base -     0.1773  0.2028  0.0781  0.0710
plsa     0.5  all   0.1851* 0.2106* 0.0824* 0.0718*
plsa     0.5  top   0.1845* 0.2092* 0.0821* 0.0707*
plsa     0.5  CS    0.2038* 0.2275* 0.0909* 0.0720*
plsa     0.5  S     0.2047* 0.2248* 0.0904* 0.0687*
plsa     0.5  SU    0.1952* 0.2180* 0.0865* 0.0706*
plsa     1.0  all   0.1978* 0.2228* 0.0883* 0.0733*
plsa     1.0  top   0.1902* 0.2133* 0.0842* 0.0705*
plsa     1.0  CS    0.2193* 0.2408* 0.0958* 0.0727*
plsa     1.0  S     0.2097* 0.2247* 0.0938* 0.0668*
plsa     1.0  SU    0.2040* 0.2221* 0.0864* 0.0702*
plsa     best all   0.1978* 0.2228* 0.0883* 0.0733*
plsa     best top   0.1902* 0.2133* 0.0842* 0.0710*
plsa     best CS    0.2193* 0.2408* 0.0963* 0.0727*
plsa     best S     0.2131* 0.2298* 0.0946* 0.0710*
plsa     best SU    0.2052* 0.2236* 0.0884* 0.0710*
listrank base -     0.1680  0.1830  0.0760  0.0640
listrank 0.5  all   0.1810* 0.1957* 0.0843* 0.0656*
listrank 0.5  top   0.1770* 0.1910* 0.0824* 0.0638*
listrank 0.5  CS    0.1821* 0.1969* 0.0871* 0.0659*
listrank 0.5  S     0.1676* 0.1854* 0.0762* 0.0639*
listrank 0.5  SU    0.1662  0.1891* 0.0782* 0.0639*
listrank 1.0  all   0.1943* 0.2086* 0.0904* 0.0678*
listrank 1.0  top   0.1817* 0.1953* 0.0861* 0.0640*
listrank 1.0  CS    0.1890* 0.2038* 0.0892* 0.0670*
listrank 1.0  S     0.1653* 0.1848* 0.0753* 0.0642*
listrank 1.0  SU    0.1595  0.1874* 0.0753  0.0649*
listrank best all   0.1943* 0.2086* 0.0904* 0.0678*
listrank best top   0.1817* 0.1953* 0.0861* 0.0640*
listrank best CS    0.1890* 0.2038* 0.0892* 0.0670*
listrank best S     0.1693* 0.1889* 0.0775* 0.0642*
listrank best SU    0.1704* 0.1892* 0.0783* 0.0649*
""",
)
