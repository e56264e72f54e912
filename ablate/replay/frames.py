"""Rings of frames for a cohort: small ones as they are, large ones compressed."""

from typing import Protocol

import numpy as np
import zstandard

from ablate.config import Config
from ablate.envs.game import Spec
from ablate.state import State

DICTIONARY_FRAMES = 16


def is_compressed(config: Config, spec: Spec) -> bool:
    return spec.is_large and config.transitions_kept > 1000


class Frames(Protocol):
    """Each member has `slots` frames, then one more that is always blank."""

    def write(self, slot: int, frames: np.ndarray) -> None:
        """frames: [runs, n, values], for n slots from that one on"""

    def read(self, slots: np.ndarray, out: np.ndarray) -> None:
        """slots: [runs, n] into out: [runs, n, values]"""

    def dump(self, member: int, slots: np.ndarray) -> State: ...

    def load(self, member: int, slots: np.ndarray, state: State) -> None: ...


class PlainFrames:
    def __init__(self, slots: int, examples: np.ndarray) -> None:
        runs, _, values = examples.shape
        self._frames = np.zeros((runs, slots + 1, values), examples.dtype)
        self._rows = self._frames.reshape(-1, values)
        self._first_rows = np.arange(runs)[:, None] * (slots + 1)

    def write(self, slot: int, frames: np.ndarray) -> None:
        self._frames[:, slot : slot + frames.shape[1]] = frames

    def read(self, slots: np.ndarray, out: np.ndarray) -> None:
        # Any mode but "raise" writes straight into `out`.
        self._rows.take(slots + self._first_rows, axis=0, out=out, mode="clip")

    def dump(self, member: int, slots: np.ndarray) -> State:
        return {"values": self._frames[member, slots]}

    def load(self, member: int, slots: np.ndarray, state: State) -> None:
        self._frames[member, slots] = state["values"]


class Codec:
    """zstd with a few of the game's frames as its dictionary: the background then costs almost nothing."""

    def __init__(self, dictionary: bytes) -> None:
        self.dictionary = dictionary
        shared = zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        # A negative level skips entropy coding, which halves the time to read a frame.
        self._compressor = zstandard.ZstdCompressor(level=-1, dict_data=shared)
        self.unpack = zstandard.ZstdDecompressor(dict_data=shared).decompress

    @classmethod
    def from_examples(cls, examples: np.ndarray) -> Codec:
        chosen = np.linspace(0, len(examples) - 1, DICTIONARY_FRAMES).astype(int)
        return cls(examples[chosen].tobytes())

    def pack(self, frame: np.ndarray) -> bytes:
        # The compressor's result holds on to a buffer of the uncompressed size. A copy does not.
        return bytes(memoryview(self._compressor.compress(frame.tobytes())))


class CompressedFrames:
    def __init__(self, slots: int, examples: np.ndarray) -> None:
        self._codecs = [Codec.from_examples(frames) for frames in examples]
        blank = np.zeros_like(examples[0, 0])
        self._packed = [[codec.pack(blank)] * (slots + 1) for codec in self._codecs]
        self._frame_bytes = blank.nbytes

    def write(self, slot: int, frames: np.ndarray) -> None:
        for packed, codec, own in zip(self._packed, self._codecs, frames, strict=True):
            packed[slot : slot + len(own)] = map(codec.pack, own)

    def read(self, slots: np.ndarray, out: np.ndarray) -> None:
        target, size, at = out.data.cast("B"), self._frame_bytes, 0
        for packed, codec, wanted in zip(self._packed, self._codecs, slots.tolist(), strict=True):
            unpack = codec.unpack
            for slot in wanted:
                target[at : at + size] = unpack(packed[slot])
                at += size

    def dump(self, member: int, slots: np.ndarray) -> State:
        packed = [self._packed[member][slot] for slot in slots.tolist()]
        return {
            "dictionary": np.frombuffer(self._codecs[member].dictionary, np.uint8),
            "packed": np.frombuffer(b"".join(packed), np.uint8),
            "ends": np.cumsum([len(frame) for frame in packed]),
        }

    def load(self, member: int, slots: np.ndarray, state: State) -> None:
        if "values" in state:  # from a shorter run, whose frames were too few to compress
            for slot, frame in zip(slots.tolist(), state["values"], strict=True):
                self._packed[member][slot] = self._codecs[member].pack(frame)
            return
        if (dictionary := state["dictionary"].tobytes()) != self._codecs[member].dictionary:
            self._codecs[member] = Codec(dictionary)
            self._packed[member][-1] = self._codecs[member].pack(np.zeros(self._frame_bytes, np.uint8))
        joined, ends = state["packed"].tobytes(), state["ends"].tolist()
        for slot, start, end in zip(slots.tolist(), [0, *ends], ends, strict=False):
            self._packed[member][slot] = joined[start:end]
