"""`boxcull detect`"""

from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Group, Parameter

from boxcull.cli.explaining import ExplainFlag
from boxcull.cli.flags import DatasetFlag, DetectorFlags, DrawFlag, FontFlag, FormatFlag, OutputFlag
from boxcull.cli.video_flags import VideoFlags
from boxcull.cli.views import ViewFlags

_MANY = Group("Many images", sort_key=1.6)


def detect(
    images: Annotated[list[Path], Parameter(name="IMAGE")],
    /,
    *,
    model: Annotated[str, Parameter(alias="-m", metavar="FILE")],
    output: OutputFlag = None,
    format: FormatFlag = None,
    dataset: DatasetFlag = None,
    draw: DrawFlag = None,
    explain: ExplainFlag = None,
    font: FontFlag = None,
    views: ViewFlags | None = None,
    video: VideoFlags | None = None,
    resume: Annotated[bool, Parameter(group=_MANY, negative=(), show_default=False)] = False,
    scheduler: Annotated[str | None, Parameter(group=_MANY, metavar="ADDRESS")] = None,
    **options: Unpack[DetectorFlags],
) -> int:
    """Find objects in images or videos with an ONNX model.

    Args:
        images: Image files, folders, which are searched to any depth, or patterns such as
            "photos/**/*.jpg"; or video files, or patterns for them.
        model: The .onnx file, or hf://owner/repo/file.onnx.
        resume: Finish the job that was writing this output when it stopped, or skipped images.
        scheduler: Run on the Dask cluster with this scheduler, such as tcp://10.0.0.5:8786.
    """
    from boxcull.batch.inputs import Search
    from boxcull.cli.many_images import Request, detect_in_images

    request = Request(
        model=model,
        output=output,
        format=format,
        dataset=dataset,
        draw=draw,
        explain=explain,
        font=font,
        views=views or ViewFlags(),
        resume=resume,
        scheduler=scheduler,
        options=dict(options),
    )
    search = Search(images)
    if (video := video or VideoFlags()).apply_to(search.named):
        from boxcull.cli.videos import detect_in_videos

        return detect_in_videos(search, request, video)
    return detect_in_images(search, request)
