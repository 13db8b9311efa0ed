"""What a query may be made of. Anything not listed here is refused."""

from __future__ import annotations

from sqlglot import exp


def _nodes(names: str) -> frozenset[type[exp.Expr]]:
    return frozenset(getattr(exp, name) for name in names.split())


SYNTAX = _nodes("""
    Select Union Intersect Except Subquery With CTE From Join Lateral Where Group Having Order Ordered Limit Offset
    Fetch LimitOptions Distinct Table TableAlias Alias Column Identifier Star Values Tuple Rollup Cube GroupingSets
    Window WindowSpec Filter WithinGroup Literal Null Boolean Interval Var Paren DataType DataTypeParam National
    RawString And Or Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Like ILike SimilarTo Glob Escape
    Any All Exists Add Sub Mul Div IntDiv Mod Neg DPipe BitwiseAnd BitwiseOr AtTimeZone Bracket Slice
    JSONPath JSONPathRoot JSONPathKey JSONPathSubscript
""")

FUNCTIONS = _nodes("""
    Count Sum Avg Min Max Stddev StddevPop StddevSamp Variance VariancePop Corr CovarPop CovarSamp Median Mode
    PercentileCont PercentileDisc LogicalAnd LogicalOr GroupConcat ArrayAgg Grouping
    RowNumber Rank DenseRank PercentRank CumeDist Ntile Lag Lead FirstValue LastValue NthValue
    Case If Cast TryCast Coalesce Nullif Greatest Least Collate
    Abs Ceil Floor Round Trunc Sign Sqrt Pow Exp Ln Log Pi
    Lower Upper Initcap Length Trim Substring Left Right Replace Translate Reverse Concat ConcatWs SplitPart
    StrPosition StartsWith Ascii Chr RegexpLike RegexpILike RegexpReplace MD5 Hex
    CurrentDate CurrentTime CurrentTimestamp Localtimestamp Extract Date Time Datetime Timestamp Year Quarter Month
    Week Day DayOfWeek DayOfMonth DayOfYear Hour Minute Second LastDay DateTrunc TimestampTrunc DateAdd DateSub
    DateDiff TimestampDiff DateFromParts TimeToStr ToChar ToNumber StrToDate StrToTime UnixToTime TimeStrToTime
    TsOrDsToDate TsOrDsToTimestamp
    Array ArraySize ArrayToString ArrayContainsAll ArrayOverlaps StringToArray Explode Unnest
    JSONExtract JSONExtractScalar JSONBExtract JSONBExtractScalar
""")

# Functions that the parser has no class for.
NAMED_FUNCTIONS = frozenset(
    {"age", "cardinality", "date", "datediff_big", "datetime", "julianday", "make_date", "makedate", "strftime"}
    | {"time", "total", "typeof", "unixepoch", "weekday"}
)

_TYPE = exp.DataType.Type
CAST_TYPES = frozenset(
    exp.DataType.NUMERIC_TYPES
    | exp.DataType.TEXT_TYPES
    | exp.DataType.TEMPORAL_TYPES
    | {_TYPE.BOOLEAN, _TYPE.BPCHAR, _TYPE.INTERVAL, _TYPE.UUID, _TYPE.JSON, _TYPE.JSONB, _TYPE.ARRAY, _TYPE.VARBINARY}
)
