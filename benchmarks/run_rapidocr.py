"""Single-threaded RapidOCR: `run_rapidocr.py OUTPUT_DIRECTORY EXTENSION IMAGE...`.

Runs in a separate virtual environment, because RapidOCR requires another OpenCV distribution.
"""

import sys
from pathlib import Path

import cv2
from rapidocr import RapidOCR

output_directory, extension, *image_paths = sys.argv[1:]
cv2.setNumThreads(1)
thread_options = ("intra_op_num_threads", "inter_op_num_threads")
engine = RapidOCR(params={f"EngineConfig.onnxruntime.{name}": 1 for name in thread_options})
for image_path in map(Path, image_paths):
    text = "\n".join(engine(image_path).txts or ())
    Path(output_directory, f"{image_path.stem}.{extension}").write_text(text, "utf-8")
