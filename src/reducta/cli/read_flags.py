"""The options of every command that reads a file."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from reducta.cli.option import option

if TYPE_CHECKING:
    from reducta.io import ReadOptions


@dataclass(frozen=True)
class ReadFlags:
    encoding: Annotated[str | None, option("File", "Such as gbk. Default: detected.", metavar="NAME")] = None
    separator: Annotated[
        str | None, option("File", "A character, tab or space. Default: detected.", metavar="MARK")
    ] = None
    header: Annotated[
        bool | None,
        option("File", "Whether the first row names the columns. Default: detected.", "--header/--no-header"),
    ] = None
    skip: Annotated[int | None, option("File", "Lines above the table. Default: detected.", metavar="N")] = None
    sheet: Annotated[
        str | None,
        option("File", "A workbook's sheet, or MATLAB variables: X,Y.", "--sheet", "--variables", metavar="NAME"),
    ] = None
    ragged: Annotated[str | None, option("File", "What to do with rows of the wrong length.", metavar="pad|skip")] = (
        None
    )
    gaps: Annotated[list[str] | None, option("File", "More cells that mean missing, such as -999.", metavar="A,B")] = (
        None
    )
    not_gaps: Annotated[list[str] | None, option("File", "Cells that only look missing.", metavar="A,B")] = None
    decimal: Annotated[str | None, option("File", "The decimal mark. Default: detected.", metavar=".|,")] = None
    dates: Annotated[str | None, option("File", "Day or month first, where both fit.", metavar="dmy|mdy")] = None
    case: Annotated[
        str | None, option("File", "Merge values that differ only in case, or not.", metavar="fold|keep")
    ] = None
    numbers: Annotated[
        list[str] | None, option("File", "Columns in which 2.1 and 2.10 are one number, or 'all'.", metavar="A,B")
    ] = None

    def options(self) -> "ReadOptions":
        from reducta.io import ReadOptions

        given = asdict(self)
        for name in ("gaps", "not_gaps", "numbers"):
            given[name] = [mark for marks in given[name] or () for mark in marks.split(",")]
        return ReadOptions(**given)
