"""What a fault type's label means: its name, and whether it says anything yet."""

from collections.abc import Iterable

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.values import fold, on_distinct, unwrap
from meterdx.settings import FaultTypes

# Whole labels, without case, spaces or punctuation. "Open" is absent: it can be an open circuit.
OPEN = (
    r"tb[acd]|\?+|un(?:confirmed|diagnosed|tested|analy[sz]ed)|in(?:progress|lab|test|testing)"
    r"|(?:pending|awaiting|waiting)(?:for)?(?:the)?(?:lab(?:oratory)?)?"
    r"(?:results?|tests?|testing|analysis|confirmation|diagnosis|investigation|inspection|review)?"
    r"|(?:lab|results?|tests?|analysis|confirmation|diagnosis|investigation)(?:pending|awaited)"
    r"|under(?:investigation|analysis|review|test|diagnosis)|investigating"
    r"|(?:tobe|notyet)(?:known|confirmed|determined|decided|diagnosed|tested|analy[sz]ed|checked"
    r"|investigated|classified|identified|advised)"
    r"|not(?:known|confirmed|determined|diagnosed|tested|identified)yet|not(?:confirmed|tested)"
    r"|(?:故障)?(?:原因|类型)?(?:"
    r"(?:等?待|尚未|暂未|[还待]未)(?:进一步|实验室|现场)?(?:[确認认][认認定]|確[認定]|[定查检檢]|检[测定验查修]"
    r"|檢[測定驗查]|[鉴鑑判]定|[诊診][断斷]|分[析类拣]|核[实查]|[排调]查|查明|处理|复[检核]|测试)"
    r"|未(?:确认|確認|检测|检定|鉴定|诊断|分析|分拣|核实|处理)|暂不明确?"
    r"|(?:确认|检测|检定|鉴定|诊断|分析|核实|排查|调查|处理)中)"
)
VAGUE = (
    r"(?:cause|fault|reason)?(?:unk|unknown|notknown|undetermined|indeterminate|unclear|unspecified"
    r"|unidentified|unclassified|inconclusive|not(?:determined|specified|identified))"
    r"(?:cause|fault|failure|reason)?"
    r"|(?:故障)?(?:原因|类型)?(?:未知|不明|不详|不詳|未明|未查明|[不未]确定|无法(?:确定|判断|判定))"
    r"(?:原因|故障|类型)?"
)
NOT_A_FAULT = (
    r"nff|ntf|ndf|npf|ok|good|normal|none|passed|notfaulty|notafault|falsealarm"
    r"|no(?:faults?|failure|trouble|defects?|problems?|issues?)(?:found|detected)?(?:nff|ntf)?"
    r"|(?:meter|tested|tests?|retest)(?:ok|good|passed)|(?:cannot|couldnot)(?:duplicate|reproduce)"
    r"|(?:经?(?:检测|检定|检验|复检)|电?表计?|电能表)?"
    r"(?:[无無非]故障|[无無][异異]常|未(?:发现|發現|见)(?:故障|异常)|正常|合格|[误誤][报報])"
)


def rename_types(labels: pl.Series, fault_types: FaultTypes) -> pl.Series:
    """Labels under the names that the settings give. Doing it twice changes nothing more."""
    if not fault_types.names:
        return labels
    old, new = (
        pl.Series(list(fault_types.names)).str.strip_chars(),
        pl.Series(list(fault_types.names.values())).str.strip_chars(),
    )
    # A name in use keeps its spelling, and a label that is listed exactly outranks a look-alike.
    exact = dict(zip(old, new, strict=True))
    alike = dict(zip(fold(new), new, strict=True)) | dict(zip(fold(old), new, strict=True))
    alike.pop(None, None)

    def follow(names: pl.Series) -> pl.Series:
        for _ in range(len(exact) + 2):
            before = names
            similar = fold(names).replace_strict(alike, default=names, return_dtype=pl.String)
            names = names.replace_strict(exact, default=similar, return_dtype=pl.String)
            if names.equals(before):
                return names
        looping = names.filter(names != before)[0]
        raise InputError(f"Bad settings. fault_types.names leads from '{looping}' back to itself.")

    follow(old)
    return on_distinct(labels, lambda distinct: follow(unwrap(distinct).str.strip_chars()))


def means_open(labels: pl.Series, fault_types: FaultTypes) -> pl.Series:
    """True for a word that says "not known yet"."""
    return _among(labels, OPEN, _named(fault_types.open, fault_types))


def is_vague(labels: pl.Series) -> pl.Series:
    """True for an outcome such as "unknown", which must never replace a confirmed type."""
    return _among(labels, VAGUE, pl.Series(dtype=pl.String))


def is_not_a_fault(labels: pl.Series, fault_types: FaultTypes) -> pl.Series:
    """True for a diagnosis such as "no fault found", which counts as no failure."""
    return _among(labels, NOT_A_FAULT, _named(fault_types.not_a_fault, fault_types))


def _named(labels: Iterable[str], fault_types: FaultTypes) -> pl.Series:
    return rename_types(pl.Series(list(labels), dtype=pl.String), fault_types)


def _among(labels: pl.Series, usual: str, listed: pl.Series) -> pl.Series:
    def test(distinct: pl.Series) -> pl.Series:
        keys = fold(distinct)
        letters = keys.str.replace_all(r"[\W_]+", "")
        known = letters.str.contains(f"^(?:{usual})$") | keys.str.contains(f"^(?:{usual})$")
        return known | keys.is_in(fold(listed).implode())

    return on_distinct(labels.cast(pl.String), test).fill_null(False)
