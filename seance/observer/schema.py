"""The JSON that the observer prints and saves. Its names are promised, so a field may be added but never renamed."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

Reply = Mapping[str, object]  # An answer that is built in one place and then only printed.
Mode = Literal["review", "catch-up"]
Role = Literal["user", "assistant"]
Kind = Literal["message", "command_message", "tool_call", "tool_result", "ask_user"]


class Identity(TypedDict):
    runtime: str
    sessionId: str
    transcriptPath: str
    recordedCwd: str | None


class Engagement(TypedDict):
    status: Literal["engaged", "unengaged", "unknown"]
    engaged: bool
    recordCount: int
    genuineUserMessages: int
    operatorAskUserAnswers: int
    syntheticUserMessages: int
    assistantMessages: int
    realMessageCount: int
    hasAssistantAndUser: bool
    bootstrapRecordIndexes: list[int]
    bootstrapRecordCount: int


class Content(TypedDict):
    role: Role
    text: str
    kind: Kind
    toolName: NotRequired[str]
    displayRole: NotRequired[Literal["queued-user", "automatic-control"]]
    origin: NotRequired[Literal["human", "automatic-control"]]
    automaticControl: NotRequired[Reply]
    # Only schema 2 has the rest.
    sourceFrameIndex: NotRequired[int]
    entryKey: NotRequired[str]
    turnId: NotRequired[str]
    renderTurnId: NotRequired[str]
    availability: NotRequired[Literal["pending-lifecycle", "completed", "terminal-incomplete"]]


class DigestEntry(Content):
    recordIndex: int


class Pointer(TypedDict, total=False):
    """Where to find a message that a digest leaves out."""

    transcriptPath: str
    indexBase: str
    recordIndex: int
    frameIndex: int
    entryKey: str


class Span(TypedDict):
    """Schema 1 counts records, and schema 2 counts frames."""

    fromIndex: int
    toIndex: int | None
    nextIndex: int
    totalRecords: NotRequired[int]
    totalFrames: NotRequired[int]


class RawSpan(Span):
    count: int


class NewCount(TypedDict, total=False):
    newRecords: int
    newFrames: int


class Range(Span, NewCount):
    indexBase: str
    renderedFromIndex: int | None
    renderedToIndex: int | None


class Rendered(TypedDict):
    count: int
    fromIndex: int | None
    toIndex: int | None
    askUserEntries: int


class Buffered(TypedDict):
    fromIndex: int | None
    count: int
    reason: str | None


class Accounting(TypedDict):
    indexBase: str
    raw: RawSpan
    rendered: Rendered
    filtered: dict[str, int]
    recovery: dict[str, list[Pointer]]
    autoLargeDigest: dict[str, int] | None
    buffered: NotRequired[Buffered]


class FramesStatus(TypedDict):
    engagement: str
    activity: str
    content: Literal["none", "buffered", "available", "suppressed"]
    lifecycle: str
    delivery: Literal["none", "reserved", "committed", "uncertain"]
    health: Literal["healthy", "blocked"]


class FramesEvidence(TypedDict):
    projection: str
    continuity: Literal["new", "verified"]
    status: FramesStatus
    bufferedFromFrame: int | None
    lifecycleEvents: list[Reply]
    blockingFrame: Reply | None


class DigestExtras(TypedDict, total=False):
    alerts: Sequence[Reply]
    receipts: Sequence[Reply]
    cursorEvidence: FramesEvidence


class Digest(Identity, DigestExtras):
    schemaVersion: Literal[1, 2]
    mode: Mode
    matchedTier: str | None
    widenedFrom: None
    active: bool
    engagement: Engagement
    range: Range
    accounting: Accounting
    entries: list[DigestEntry]
    filters: dict[str, bool]
    warnings: list[str]
    fallbacks: list[Reply]


class SavedCounts(TypedDict):
    records: int
    counts: dict[str, int]
    bootstrap: list[int]


class Continuity(TypedDict):
    indexBase: str
    nextFrameIndex: int
    prefixBytes: int
    prefixSha256: str
    observedSize: int
    device: int
    inode: int


class Progress(TypedDict, total=False):
    """What a reading needs in order to resume."""

    log: str  # Only the cache of message counts names its log.
    # Schema 1 saves these.
    checkpoint: Sequence[Any]
    tally: SavedCounts
    lastReadAt: str
    tools: dict[str, str]
    secretCalls: dict[str, bool]
    told: list[int]  # Only a log whose records change in place needs these checksums of its events.
    # Schema 2 saves the rest.
    indexBase: str
    continuity: Continuity
    lastStatus: FramesStatus
    identity: list[str]
    closingOffset: int
    closingSha256: str
    delivered: list[str]
    stamp: list[int | str] | None
    reserved: bool


class ReadPosition(Identity, Progress):
    lastRecordIndex: int
    lastTotalRecords: int


class TargetExtras(TypedDict, total=False):
    behindSince: str | None  # `watch-ctl` replaces this with the next three.
    secondsSinceLastEmit: float | None
    secondsSinceLastPoll: float | None
    staleAfterSec: float
    # Only schema 2 has the rest.
    indexBase: str | None
    canonicalTranscriptPath: str
    observationCursor: int
    bufferedFromFrame: int | None
    continuity: Continuity | None
    continuityState: Literal["verified", "blocked"]
    pendingCandidateDeadline: None
    status: Reply
    lastStatus: Reply
    ownerPid: int


class TargetStatus(Identity, TargetExtras):
    key: str
    cwd: str
    transcriptRecords: int
    recordCount: int
    lastRecordIndex: int
    consumedThrough: int | None
    recordsBehind: int
    baselineRecordIndex: int
    engagementStatus: str
    lockedAt: str
    healthy: bool
    healthReasons: list[str]
    error: str | None


class WatcherStatus(TypedDict):
    pid: int
    runtime: str
    requestedRuntime: str
    resolvedRuntime: str | None
    cwd: str
    session: str | None
    reader: str
    paused: bool
    startedAt: str
    pollSec: float
    debounceSec: float
    maxPendingSec: float
    heartbeatSec: float
    staleAfterSec: float
    lastPollAt: str
    lastEventAt: str | None
    eventCount: int
    sessionId: str | None
    transcriptPath: str | None
    targets: list[TargetStatus]
    lastError: str | None
    healthy: NotRequired[bool]  # `watch-ctl` adds the health.
    healthReasons: NotRequired[list[str]]


class Baseline(Identity):
    type: Literal["baseline"]
    cwd: str
    size: int
    recordCount: int
    baselineRecordIndex: int
    engagementStatus: str


class BaselineGap(TypedDict):
    type: Literal["baseline-gap"]
    level: Literal["warning"]
    runtime: str
    sessionId: str
    skippedFromIndex: int
    skippedToIndex: int | None
    nextIndex: int


class NewerSession(TypedDict):
    type: Literal["newer-session-candidate"]
    watched: Reply
    candidate: Reply


class Heartbeat(TypedDict):
    type: Literal["heartbeat"]
    targetCount: int
    recordsBehind: int
    healthy: bool
    eventCount: int
    targets: list[TargetStatus]


class Stopped(TypedDict):
    type: Literal["stopped"]
    reason: str
    eventCount: int


class Delta(TypedDict):
    type: Literal["delta"]
    ts: str
    runtime: str
    sessionId: str
    newRecords: int
    digestChars: int
    ranges: Reply


WatchEvent = Baseline | BaselineGap | NewerSession | Heartbeat | Stopped  # Each is printed with a time and a message.
