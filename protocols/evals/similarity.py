"""The default image scorer: python3 similarity.py IMAGE.png REFERENCE.png

Prints 1 less the mean difference between the pixels. It knows nothing of meaning or style.
"""

import struct
import sys
import zlib
from pathlib import Path

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}


def read_png(path):
    """The size, and each pixel's red, green and blue as it looks on white."""
    data, chunks, at = Path(path).read_bytes(), {}, 8
    if not data.startswith(b"\x89PNG"):
        sys.exit(f"{path} is not a PNG file; other formats need a scorer of your own")
    while at < len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        chunks.setdefault(name, bytearray()).extend(data[at + 8 : at + 8 + length])
        at += length + 12
    width, height, depth, colour, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    if depth != 8 or interlaced:
        sys.exit(f"{path} is interlaced or not 8-bit; that needs a scorer of your own")
    step, values = CHANNELS[colour], []
    for row in unfilter(zlib.decompress(chunks[b"IDAT"]), width * step, step):
        for at in range(0, len(row), step):
            values += on_white(row[at : at + step], colour, chunks)
    return (width, height), values


def unfilter(data, stride, step):
    above = bytearray(stride)
    for start in range(0, len(data), stride + 1):
        method, row = data[start], bytearray(data[start + 1 : start + 1 + stride])
        for at in range(stride if method else 0):
            left, corner = (row[at - step], above[at - step]) if at >= step else (0, 0)
            row[at] = (row[at] + predict(method, left, above[at], corner)) % 256
        yield row
        above = row


def predict(method, left, up, corner):
    if method == 4:
        return min((left, up, corner), key=lambda near: abs(left + up - corner - near))
    return (left, up, (left + up) // 2)[method - 1]


def on_white(pixel, colour, chunks):
    if colour == PALETTE:
        index, alphas = pixel[0], chunks.get(b"tRNS", b"")
        rgb, alpha = chunks[b"PLTE"][3 * index : 3 * index + 3], alphas[index] if index < len(alphas) else 255
    else:
        rgb = pixel[:3] if colour in (RGB, RGBA) else pixel[:1] * 3
        alpha = pixel[-1] if colour in (GREY_ALPHA, RGBA) else 255
    return [255 - (255 - value) * alpha / 255 for value in rgb]


def similarity(image, reference):
    (size, made), (wanted_size, wanted) = read_png(image), read_png(reference)
    if size != wanted_size:
        return 0.0
    return 1 - sum(abs(value - wanted[at]) for at, value in enumerate(made)) / (255 * len(made))


if __name__ == "__main__":
    print(f"{similarity(*sys.argv[1:3]):.6f}")
