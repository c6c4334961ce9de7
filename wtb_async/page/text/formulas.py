"""Formulas in one plain form, whether they were written in TeX, MathML or Unicode."""

import re
import unicodedata
from functools import lru_cache
from html import unescape
from html.entities import html5

_SYMBOLS = {
    "cdot": "*",
    "ast": "*",
    "infty": "∞",
    "partial": "∂",
    "neq": "≠",
    "to": "→",
    "gets": "←",
    "circ": "∘",
    "prime": "'",
    "land": "∧",
    "lor": "∨",
    "neg": "¬",
    "lnot": "¬",
    "colon": ":",
    "exists": "∃",
    "implies": "⟹",
    "iff": "⟺",
    "iint": "∬",
    "triangle": "△",
    "bullet": "∙",
    "ldots": "...",
    "cdots": "...",
    "dots": "...",
    "sup": "sup",
    "lg": "lg",
    "Pr": "Pr",
    "lvert": "|",
    "rvert": "|",
    "lVert": "‖",
    "rVert": "‖",
    "|": "‖",
    "degree": "°",
    "{": "{",
    "}": "}",
    "%": "%",
    "#": "#",
    "$": "$",
    "&": "&",
    "bmod": "mod",
    "star": "⋆",
}
_ALIKE = str.maketrans(
    {
        **dict.fromkeys("·⋅∗×", "*"),
        **dict.fromkeys("\u2061\u2062\u2063\u2064\u200b\f`$", None),
        "−": "-",
        "–": "-",
        "∣": "|",
        "∥": "|",
        "‖": "|",
        "′": "'",
        "’": "'",
        "⋯": "...",
        "⁄": "/",
        "∼": "~",
        "∶": ":",
        "⩽": "≤",
        "⩾": "≥",
        "⊥": "⊥",
    }
)
_ACCENTS = {"hat": "^ˆ\u0302", "bar": "¯ˉ‾―\u0304", "vec": "→\u20d7", "tilde": "~˜", "dot": "˙"}
_LAYOUT = re.compile(
    r"\\(?:left|right|middle|[bB]igg?[lrm]?|q?quad|(?:display|text|script)style|(?:no)?limits|rm|bf"
    r"|nonumber|notag|hline|math[a-z]+|text[a-z]{0,6}|operatorname\*?|boldsymbol|bm|mbox|ce)"
    r"(?![a-zA-Z])(?:(?<=left)\.|(?<=right)\.)?|\\begin\{array\}\{[^{}]*\}"
    r"|\\(?:begin|end|label|tag|hspace|color)\{[^{}]*\}|\\[,;:! ]|(?<!\\)&"
)
_ROW_END = re.compile(r"\\\\(?:\[\d[^\[\]]*\])?")
_SPELT = {"<=": "≤", ">=": "≥", "!=": "≠", "\\not=": "≠", "->": "→", "+/-": "±", "**": "^"}
_SPELT |= {"<sup>": "^{", "<sub>": "_{", "</sup>": "}", "</sub>": "}", "^\\circ": "°"}
_SPELLING = re.compile("|".join(map(re.escape, _SPELT)) + r"|(?<![a-zA-Z\\])sqrt")
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱᵃᵇᶜᵈᵉᶠᵍʰʲᵏˡᵐᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ"
LOWERED = "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
_SCRIPT = re.compile(f"([{RAISED}]+)|[{LOWERED}]+")
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_ATOM = re.compile(r"[-+]?(?:[\d.]+|.)|\([^()]*\)")
_POWER = re.compile(r"√?(?:[\d.]+|.)(?:[_^](?:[\d.]+|.|\([^()]*\)))*")
_SUM = re.compile(r".[-+/±]")
_INNER = re.compile(r"\([^()]*\)")

_MATHML_PART = re.compile(r"<(/?)(?:\w+:)?([\w-]+)([^<>]*+)>|([^<]++)")
_ANNOTATION = re.compile(r"<annotation[^<>]{0,200}?tex[^<>]*+>([^<]++)", re.IGNORECASE)
_DECLARED = re.compile(r"""\s(?:alttext|data-latex|alt)=(?:"([^"]++)"|'([^']++)')""")
_MATH = re.compile(r"<(?:\w+:)?math[\s>].*", re.DOTALL | re.IGNORECASE)
_SHAPES = {
    "msup": "{0}^{{{1}}}",
    "msub": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "mover": "{0}^{{{1}}}",
    "munder": "{0}_{{{1}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
    "mfrac": "\\frac{{{0}}}{{{1}}}",
    "mroot": "\\sqrt[{1}]{{{0}}}",
}
_UNSHOWN = frozenset({"annotation", "annotation-xml", "mphantom"})
_LITERAL = re.compile(r"[{}_&#%$]")


def tex_in(markup: str) -> list[str]:
    """What MathML, or its wrapper, gives as its source, and then what its elements spell."""
    declared = _ANNOTATION.search(markup) or _DECLARED.search(markup)
    forms = [unescape(declared[declared.lastindex or 1])] if declared else []
    if math := _MATH.search(markup):
        forms.append(_from_mathml(math[0]))
    return [" ".join(form.split()) for form in forms if form.strip()]


def _from_mathml(markup: str) -> str:
    path: list[tuple[str, list[str]]] = [("", [])]
    for is_end, name, attributes, text in _MATHML_PART.findall(markup):
        if text.strip():
            path[-1][1].append(_LITERAL.sub(r"\\\g<0>", unescape(text).strip()))
        elif name and not is_end:
            path.append((name.lower(), []))
        if len(path) > 1 and (is_end or attributes.endswith("/")):
            name, parts = path.pop()
            path[-1][1].append(tex_of_element(name, parts))
            if name == "math":
                break
    return " ".join(part for _, parts in path for part in parts)


def tex_of_element(name: str, parts: list[str]) -> str:
    """From the TeX of a MathML element's children."""
    if name == "mover" and len(parts) == 2:
        for accent, marks in _ACCENTS.items():
            if parts[1] and parts[1] in marks:
                return f"\\{accent}{{{parts[0]}}}"
    if name in _SHAPES:
        return _SHAPES[name].format(*parts, "", "", "")
    if name == "mtable":
        return " \\\\ ".join(parts)
    if name == "mfenced":
        return f"({', '.join(parts)})"
    inside = "" if name in _UNSHOWN else " ".join(filter(None, parts))
    return f"\\sqrt{{{inside}}}" if name == "msqrt" else inside


@lru_cache(maxsize=256)
def plain_form(formula: bytes) -> str:
    """Such as `v=0.85L/t`. Spacing, fonts and the choice of brackets for a group are lost."""
    text = formula.decode(errors="replace")
    text = _SCRIPT.sub(lambda run: f"{'^' if run[1] else '_'}{{{run[0]}}}", text)
    text = unicodedata.normalize("NFKC", text).replace("\\$", "")
    text = _ROW_END.sub(";", text)
    text = _SPELLING.sub(lambda found: _SPELT.get(found[0], "√"), text)
    tokens = _TOKEN.findall(_LAYOUT.sub(" ", text).translate(_ALIKE))[::-1]
    try:
        plain = _group(tokens, "")
    except RecursionError:
        return text
    plain = unicodedata.normalize("NFKC", plain).translate(_ALIKE)
    return plain.replace("^'", "'").replace("^∘", "°").replace("~", "").rstrip(".,;")


def _group(tokens: list[str], closer: str) -> str:
    """Takes tokens from the end of the list. A group that is never closed keeps its brace."""
    parts: list[str] = []
    while tokens:
        if tokens[-1] == closer:
            tokens.pop()
            return "".join(parts)
        if tokens[-1] == "\\over":
            tokens.pop()
            return _fraction("".join(parts), _group(tokens, closer))
        part = _part(tokens)
        is_after_power = part[:1] == "_" and parts and parts[-1][:1] == "^"
        parts.insert(len(parts) - bool(is_after_power), part)
    return ("{" if closer else "") + "".join(parts)


def _part(tokens: list[str]) -> str:
    token = tokens.pop() if tokens else ""
    name = token[1:].removeprefix("wide").replace("overline", "bar")
    if token == "{":
        return _group(tokens, "}")
    if token in ("^", "_"):
        return token + _argument(tokens)
    if token in ("\\sqrt", "√"):
        has_index = tokens[-1:] == ["["] and tokens.pop()
        return (f"√[{_group(tokens, ']')}]" if has_index else "√") + _argument(tokens)
    if name in ("frac", "dfrac", "tfrac", "cfrac"):
        return _fraction(_part(tokens), _part(tokens))
    if name in ("binom", "dbinom", "tbinom"):  # MathML has it as a fraction with no line
        return f"({_fraction(_part(tokens), _part(tokens))})"
    if name in ("underset", "overset"):
        script = _argument(tokens)
        return f"{_part(tokens)}{'_' if name == 'underset' else '^'}{script}"
    if name in _ACCENTS:
        return f"{name}({_part(tokens)})"
    if token[:1] != "\\":
        return token
    # HTML names most symbols as TeX does. An escaped `_` or `*` is no longer an operator.
    return _SYMBOLS.get(name) or html5.get(f"{name};") or (name if name.isalpha() else token)


def _fraction(above: str, below: str) -> str:
    above = f"({above})" if _SUM.search(_INNER.sub("x", above)) else above
    return f"{above}/{below if _POWER.fullmatch(_INNER.sub('x', below)) else f'({below})'}"


def _argument(tokens: list[str]) -> str:
    if tokens[-1:] == ["("]:
        tokens.pop()
        inside = _group(tokens, ")")
    else:
        inside = _part(tokens)
    return inside if _ATOM.fullmatch(inside) else f"({inside})"
