"""The compute capability of a GPU by its product name, as `nvidia-smi` and the driver print it."""

import re

# The first pattern that matches whole words of the name decides. Names that several chips share are left out.
_PRODUCTS = (
    # Systems on a chip
    ("11.0", r"thor"),
    ("8.7", r"orin"),
    ("7.2", r"xavier"),
    ("6.2", r"tegra x2|tx2i?"),
    ("5.3", r"tegra x1|tx1|jetson nano"),
    ("12.1", r"gb10"),
    # Workstations
    ("12.0", r"rtx pro \d{3,4}d?"),
    ("8.9", r"rtx ?\d{3,4}e? (sff )?ada"),
    ("8.6", r"rtx ?a\d{3,4}h?"),
    ("7.5", r"quadro rtx \d000|grid rtx[68]000p?|t([456]00|550|1000|1200|2000)|titan rtx"),
    ("7.0", r"gv100|titan v"),
    ("6.0", r"gp100"),
    ("6.1", r"quadro p\d{3,4}|titan xp|titan x pascal|^titan x"),
    ("5.2", r"quadro m([2456]000|2200|5500)|gtx titan x"),
    ("5.0", r"quadro (k(620|1200|2200)|m(520|620|1200|500m|600m|[12]000m))"),
    ("3.5", r"quadro k(5200|6000)|gtx titan"),
    ("3.0", r"quadro k(420|600|2000d?|4000|4200|5000)"),
    # Desktops and laptops
    ("12.0", r"rtx ?50[5-9]0d?"),
    ("8.9", r"rtx ?40[5-9]0d?"),
    ("8.6", r"rtx ?(30[5-9]0|2050)|mx570"),
    ("7.5", r"rtx ?20[6-8]0|gtx ?16[3-6]0|mx[45]50"),
    ("6.1", r"gtx ?10[5-8]0|gt ?10[13]0|mx(150|[23][35]0)"),
    ("5.2", r"gtx ?9([5-8]0|65m|[78]0m)"),
    ("5.0", r"gtx ?(745|750|850m|9[56]0m)|mx1[13]0|9[234]0mx?|8[34]0m"),
    ("3.5", r"gtx ?780"),
    ("3.0", r"gtx ?(6[5-9]0|7[67]0)"),
    # Data centres. A virtual GPU is named for its card: GRID A100D-80C.
    ("10.3", r"g?b300"),
    ("10.0", r"g?b200|b100"),
    ("9.0", r"g?h200x?|h[18]00(l|xm)?|h20"),
    ("8.9", r"l(2|4|20|40[sg]?)"),
    ("8.6", r"a(2|10[gm]?|16|40)"),
    ("8.0", r"a[18]00d?x?|a30x?"),
    ("7.5", r"t4g?"),
    ("7.0", r"v100[sdl]?x?"),
    ("6.1", r"p(4|6|40)"),
    ("6.0", r"p100[cx]?"),
    ("5.2", r"m(4|6|40|60)"),
    ("5.0", r"m10"),
    ("3.7", r"k80"),
    ("3.5", r"k(20x?|40)[cdmst]?"),
    ("3.0", r"k10|grid k(1|2|520)"),
)


def capability_of(product: str) -> str | None:
    """`8.0` for `NVIDIA A100-SXM4-80GB`. `None` for a name that is not known."""
    words = " ".join(re.findall(r"[a-z0-9]+", product.lower())).removeprefix("nvidia ")
    return next((found for found, pattern in _PRODUCTS if re.search(rf"\b(?:{pattern})\b", words)), None)
