"""Which functions a statement may call on SQL Server."""

from collections.abc import Collection

from bot.database.dialects.interface.dialect import FunctionCall

_BUILT_IN = """
abs acos approx_count_distinct approx_percentile_cont approx_percentile_disc ascii asin atan atn2
avg binary_checksum bit_count cast ceiling char charindex checksum checksum_agg choose coalesce
compress concat concat_ws contains convert cos cot count count_big cume_dist datalength date_bucket
dateadd datediff datediff_big datefromparts datename datepart datetime2fromparts datetimefromparts
datetimeoffsetfromparts datetrunc day db_name decompress degrees dense_rank difference eomonth exp
first_value floor format freetext get_bit getdate getutcdate greatest grouping grouping_id hashbytes
iif isdate isjson isnull isnumeric json_array json_arrayagg json_modify json_object json_objectagg
json_path_exists json_query json_value lag last_value lead least left len log log10 lower ltrim max
min month nchar newid ntile nullif parse parsename patindex percent_rank percentile_cont
percentile_disc pi power quotename radians rand rank replace replicate reverse right round
row_number rtrim sign sin smalldatetimefromparts soundex space sqrt square stdev stdevp str
string_agg string_escape stuff substring sum switchoffset sysdatetime sysdatetimeoffset
sysutcdatetime tan timefromparts todatetimeoffset translate trim try_cast try_convert try_parse
unicode upper var varp year
"""
_TABLE_FUNCTIONS = frozenset(["generate_series", "openjson", "string_split"])
_SCALAR_FUNCTIONS = frozenset(_BUILT_IN.split())


def forbidden(calls: Collection[FunctionCall]) -> list[FunctionCall]:
    """The calls that are not of a listed built-in function."""
    return [call for call in calls if _is_forbidden(call)]


def _is_forbidden(call: FunctionCall) -> bool:
    """Judges one call. A user's scalar function can only be called with its schema."""
    if call.schema or call.in_from:
        return bool(call.schema) or call.name not in _TABLE_FUNCTIONS
    return call.certain and call.name not in _SCALAR_FUNCTIONS
