probekit-application 1
program postgres, postgres-*, postmaster

# PostgreSQL. This first part holds for any version: it uses only variables that the server exports, and numbers that
# have not changed since 10. The names are PostgreSQL's own, as in pg_stat_activity.
by wait,query
warn this is not PostgreSQL 15 to 18, so wait events have only their class and number

value query = sql(::debug_query_string)
value wait = *(u32 *)::my_wait_event_info
value wait_class = *(u32 *)::my_wait_event_info >> 24
value backend = ::MyBackendType:u32
value database_id = ::MyDatabaseId:u32
idle wait_class == Activity || ::IsUnderPostmaster:u8 == 0 ||
	(::debug_query_string:u64 == 0 && (wait_class == Client || wait_class == Extension))

names wait_class 0 = CPU, LWLock, , Lock, BufferPin, Activity, Client, Extension, IPC, Timeout, IO, InjectionPoint
names wait 0 = CPU
numbers wait 0x01000000 LWLock: = 256
numbers wait 0x03000000 Lock: = 32
numbers wait 0x04000000 BufferPin: = 32
numbers wait 0x05000000 Activity: = 32
numbers wait 0x06000000 Client: = 32
numbers wait 0x07000000 Extension: = 128
numbers wait 0x08000000 IPC: = 128
numbers wait 0x09000000 Timeout: = 32
numbers wait 0x0a000000 IO: = 128
numbers wait 0x0b000000 InjectionPoint: = 32

names mode@*:lock__wait__* 1 = AccessShareLock, RowShareLock, RowExclusiveLock, ShareUpdateExclusiveLock, ShareLock,
	ShareRowExclusiveLock, ExclusiveLock, AccessExclusiveLock
names mode@*:lwlock__* 0 = exclusive, shared, until free
names fork@* 0 = main, fsm, vm, init

# The offsets are those of PgBackendStatus's st_state and st_activity_raw, on 64-bit machines. That text, unlike
# debug_query_string, is still there while a prepared statement commits, and is set in workers too. It is
# being written while st_changecount, at offset 0, is odd; debug_query_string then has it whole.
when text (PostgreSQL) 15. | (PostgreSQL) 16. | (PostgreSQL) 17. | (PostgreSQL) 18.
warn
value session = *(u32 *)((u64)::MyBEEntry + 232)
value query = sql((char *)(*(u64 *)((u64)::MyBEEntry + 248) * (~*(u32 *)::MyBEEntry & 1) +
	(u64)::debug_query_string * (*(u32 *)::MyBEEntry & 1)))
idle wait_class == Activity || ::IsUnderPostmaster:u8 == 0 || (backend == walsender && wait_class == Client) ||
	(::MyBEEntry:u64 != 0 && session != active && (wait_class == Client || wait_class == Extension ||
	session == idle || session == "idle in transaction" || session == "idle in transaction (aborted)"))
names lock_type@*:lock__wait__* 0 = relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object,
	userlock, advisory, applytransaction

when text (PostgreSQL) 15.
# Port's database_name and user_name.
value database = str(*(char **)((u64)::MyProcPort + 328))
value user = str(*(char **)((u64)::MyProcPort + 336))
names session 0 = none, idle, active, idle in transaction, fastpath function call, idle in transaction (aborted),
	disabled
names backend 0 = not initialized, autovacuum launcher, autovacuum worker, client backend, background worker,
	background writer, checkpointer, startup, walreceiver, walsender, walwriter, archiver, logger
names wait 0x01000000 LWLock: = , ShmemIndex, OidGen, XidGen, ProcArray, SInvalRead, SInvalWrite, WALBufMapping,
	WALWrite, ControlFile, , XactSLRU, SubtransSLRU, MultiXactGen, MultiXactOffsetSLRU, MultiXactMemberSLRU,
	RelCacheInit, CheckpointerComm, TwoPhaseState, TablespaceCreate, BtreeVacuum, AddinShmemInit, Autovacuum,
	AutovacuumSchedule, SyncScan, RelationMapping, NotifySLRU, NotifyQueue, SerializableXactHash,
	SerializableFinishedList, SerializablePredicateList, SerialSLRU, SyncRep, BackgroundWorker,
	DynamicSharedMemoryControl, AutoFile, ReplicationSlotAllocation, ReplicationSlotControl, CommitTsSLRU, CommitTs,
	ReplicationOrigin, MultiXactTruncation, OldSnapshotTimeMap, LogicalRepWorker, XactTruncation, ,
	WrapLimitsVacuum, NotifyQueueTail, XactBuffer, CommitTsBuffer, SubtransBuffer, MultiXactOffsetBuffer,
	MultiXactMemberBuffer, NotifyBuffer, SerialBuffer, WALInsert, BufferContent, ReplicationOriginState,
	ReplicationSlotIO, LockFastPath, BufferMapping, LockManager, PredicateLockManager, ParallelHashJoin,
	ParallelQueryDSA, PerSessionDSA, PerSessionRecordType, PerSessionRecordTypmod, SharedTupleStore,
	SharedTidBitmap, ParallelAppend, PerXactPredicateList, PgStatsDSA, PgStatsHash, PgStatsData
names wait 0x03000000 Lock: = relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object,
	userlock, advisory
names wait 0x04000000 BufferPin: = BufferPin
names wait 0x05000000 Activity: = ArchiverMain, AutoVacuumMain, BgWriterHibernate, BgWriterMain, CheckpointerMain,
	LogicalApplyMain, LogicalLauncherMain, RecoveryWalStream, SysLoggerMain, WalReceiverMain, WalSenderMain,
	WalWriterMain
names wait 0x06000000 Client: = ClientRead, ClientWrite, GSSOpenServer, LibPQWalReceiverConnect,
	LibPQWalReceiverReceive, SSLOpenServer, WalSenderWaitForWAL, WalSenderWriteData
names wait 0x07000000 Extension: = Extension
names wait 0x08000000 IPC: = AppendReady, ArchiveCleanupCommand, ArchiveCommand, BackendTermination,
	BackupWaitWalArchive, BgWorkerShutdown, BgWorkerStartup, BtreePage, BufferIO, CheckpointDone, CheckpointStart,
	ExecuteGather, HashBatchAllocate, HashBatchElect, HashBatchLoad, HashBuildAllocate, HashBuildElect,
	HashBuildHashInner, HashBuildHashOuter, HashGrowBatchesAllocate, HashGrowBatchesDecide, HashGrowBatchesElect,
	HashGrowBatchesFinish, HashGrowBatchesRepartition, HashGrowBucketsAllocate, HashGrowBucketsElect,
	HashGrowBucketsReinsert, LogicalSyncData, LogicalSyncStateChange, MessageQueueInternal, MessageQueuePutMessage,
	MessageQueueReceive, MessageQueueSend, ParallelBitmapScan, ParallelCreateIndexScan, ParallelFinish,
	ProcArrayGroupUpdate, ProcSignalBarrier, Promote, RecoveryConflictSnapshot, RecoveryConflictTablespace,
	RecoveryEndCommand, RecoveryPause, ReplicationOriginDrop, ReplicationSlotDrop, RestoreCommand, SafeSnapshot,
	SyncRep, WalReceiverExit, WalReceiverWaitStart, XactGroupUpdate, WalReceiverUpstreamCatchup
names wait 0x09000000 Timeout: = BaseBackupThrottle, CheckpointWriteDelay, PgSleep, RecoveryApplyDelay,
	RecoveryRetrieveRetryInterval, RegisterSyncRequest, VacuumDelay, VacuumTruncate
names wait 0x0a000000 IO: = BaseBackupRead, BaseBackupSync, BaseBackupWrite, BufFileRead, BufFileWrite, BufFileTruncate,
	ControlFileRead, ControlFileSync, ControlFileSyncUpdate, ControlFileWrite, ControlFileWriteUpdate, CopyFileRead,
	CopyFileWrite, DataFileExtend, DataFileFlush, DataFileImmediateSync, DataFilePrefetch, DataFileRead,
	DataFileSync, DataFileTruncate, DataFileWrite, DSMFillZeroWrite, LockFileAddToDataDirRead,
	LockFileAddToDataDirSync, LockFileAddToDataDirWrite, LockFileCreateRead, LockFileCreateSync,
	LockFileCreateWrite, LockFileReCheckDataDirRead, LogicalRewriteCheckpointSync, LogicalRewriteMappingSync,
	LogicalRewriteMappingWrite, LogicalRewriteSync, LogicalRewriteTruncate, LogicalRewriteWrite, RelationMapRead,
	RelationMapSync, RelationMapWrite, ReorderBufferRead, ReorderBufferWrite, ReorderLogicalMappingRead,
	ReplicationSlotRead, ReplicationSlotRestoreSync, ReplicationSlotSync, ReplicationSlotWrite, SLRUFlushSync,
	SLRURead, SLRUSync, SLRUWrite, SnapbuildRead, SnapbuildSync, SnapbuildWrite, TimelineHistoryFileSync,
	TimelineHistoryFileWrite, TimelineHistoryRead, TimelineHistorySync, TimelineHistoryWrite, TwophaseFileRead,
	TwophaseFileSync, TwophaseFileWrite, VersionFileWrite, WALSenderTimelineHistoryRead, WALBootstrapSync,
	WALBootstrapWrite, WALCopyRead, WALCopySync, WALCopyWrite, WALInitSync, WALInitWrite, WALRead, WALSync,
	WALSyncMethodAssign, WALWrite, VersionFileSync

when text (PostgreSQL) 16.
value database = str(*(char **)((u64)::MyProcPort + 328))
value user = str(*(char **)((u64)::MyProcPort + 336))
names session 0 = none, idle, active, idle in transaction, fastpath function call, idle in transaction (aborted),
	disabled
names backend 0 = not initialized, archiver, autovacuum launcher, autovacuum worker, client backend, background worker,
	background writer, checkpointer, logger, standalone backend, startup, walreceiver, walsender, walwriter
names wait 0x01000000 LWLock: = , ShmemIndex, OidGen, XidGen, ProcArray, SInvalRead, SInvalWrite, WALBufMapping,
	WALWrite, ControlFile, , XactSLRU, SubtransSLRU, MultiXactGen, MultiXactOffsetSLRU, MultiXactMemberSLRU,
	RelCacheInit, CheckpointerComm, TwoPhaseState, TablespaceCreate, BtreeVacuum, AddinShmemInit, Autovacuum,
	AutovacuumSchedule, SyncScan, RelationMapping, NotifySLRU, NotifyQueue, SerializableXactHash,
	SerializableFinishedList, SerializablePredicateList, SerialSLRU, SyncRep, BackgroundWorker,
	DynamicSharedMemoryControl, AutoFile, ReplicationSlotAllocation, ReplicationSlotControl, CommitTsSLRU, CommitTs,
	ReplicationOrigin, MultiXactTruncation, OldSnapshotTimeMap, LogicalRepWorker, XactTruncation, ,
	WrapLimitsVacuum, NotifyQueueTail, XactBuffer, CommitTsBuffer, SubtransBuffer, MultiXactOffsetBuffer,
	MultiXactMemberBuffer, NotifyBuffer, SerialBuffer, WALInsert, BufferContent, ReplicationOriginState,
	ReplicationSlotIO, LockFastPath, BufferMapping, LockManager, PredicateLockManager, ParallelHashJoin,
	ParallelQueryDSA, PerSessionDSA, PerSessionRecordType, PerSessionRecordTypmod, SharedTupleStore,
	SharedTidBitmap, ParallelAppend, PerXactPredicateList, PgStatsDSA, PgStatsHash, PgStatsData,
	LogicalRepLauncherDSA, LogicalRepLauncherHash
names wait 0x03000000 Lock: = relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object,
	userlock, advisory, applytransaction
names wait 0x04000000 BufferPin: = BufferPin
names wait 0x05000000 Activity: = ArchiverMain, AutoVacuumMain, BgWriterHibernate, BgWriterMain, CheckpointerMain,
	LogicalApplyMain, LogicalLauncherMain, LogicalParallelApplyMain, RecoveryWalStream, SysLoggerMain,
	WalReceiverMain, WalSenderMain, WalWriterMain
names wait 0x06000000 Client: = ClientRead, ClientWrite, GSSOpenServer, LibPQWalReceiverConnect,
	LibPQWalReceiverReceive, SSLOpenServer, WalSenderWaitForWAL, WalSenderWriteData
names wait 0x07000000 Extension: = Extension
names wait 0x08000000 IPC: = AppendReady, ArchiveCleanupCommand, ArchiveCommand, BackendTermination,
	BackupWaitWalArchive, BgWorkerShutdown, BgWorkerStartup, BtreePage, BufferIO, CheckpointDone, CheckpointStart,
	ExecuteGather, HashBatchAllocate, HashBatchElect, HashBatchLoad, HashBuildAllocate, HashBuildElect,
	HashBuildHashInner, HashBuildHashOuter, HashGrowBatchesDecide, HashGrowBatchesElect, HashGrowBatchesFinish,
	HashGrowBatchesReallocate, HashGrowBatchesRepartition, HashGrowBucketsElect, HashGrowBucketsReallocate,
	HashGrowBucketsReinsert, LogicalApplySendData, LogicalParallelApplyStateChange, LogicalSyncData,
	LogicalSyncStateChange, MessageQueueInternal, MessageQueuePutMessage, MessageQueueReceive, MessageQueueSend,
	ParallelBitmapScan, ParallelCreateIndexScan, ParallelFinish, ProcArrayGroupUpdate, ProcSignalBarrier, Promote,
	RecoveryConflictSnapshot, RecoveryConflictTablespace, RecoveryEndCommand, RecoveryPause, ReplicationOriginDrop,
	ReplicationSlotDrop, RestoreCommand, SafeSnapshot, SyncRep, WalReceiverExit, WalReceiverWaitStart,
	XactGroupUpdate
names wait 0x09000000 Timeout: = BaseBackupThrottle, CheckpointWriteDelay, PgSleep, RecoveryApplyDelay,
	RecoveryRetrieveRetryInterval, RegisterSyncRequest, SpinDelay, VacuumDelay, VacuumTruncate
names wait 0x0a000000 IO: = BaseBackupRead, BaseBackupSync, BaseBackupWrite, BufFileRead, BufFileWrite, BufFileTruncate,
	ControlFileRead, ControlFileSync, ControlFileSyncUpdate, ControlFileWrite, ControlFileWriteUpdate, CopyFileRead,
	CopyFileWrite, DataFileExtend, DataFileFlush, DataFileImmediateSync, DataFilePrefetch, DataFileRead,
	DataFileSync, DataFileTruncate, DataFileWrite, DSMAllocate, DSMFillZeroWrite, LockFileAddToDataDirRead,
	LockFileAddToDataDirSync, LockFileAddToDataDirWrite, LockFileCreateRead, LockFileCreateSync,
	LockFileCreateWrite, LockFileReCheckDataDirRead, LogicalRewriteCheckpointSync, LogicalRewriteMappingSync,
	LogicalRewriteMappingWrite, LogicalRewriteSync, LogicalRewriteTruncate, LogicalRewriteWrite, RelationMapRead,
	RelationMapReplace, RelationMapWrite, ReorderBufferRead, ReorderBufferWrite, ReorderLogicalMappingRead,
	ReplicationSlotRead, ReplicationSlotRestoreSync, ReplicationSlotSync, ReplicationSlotWrite, SLRUFlushSync,
	SLRURead, SLRUSync, SLRUWrite, SnapbuildRead, SnapbuildSync, SnapbuildWrite, TimelineHistoryFileSync,
	TimelineHistoryFileWrite, TimelineHistoryRead, TimelineHistorySync, TimelineHistoryWrite, TwophaseFileRead,
	TwophaseFileSync, TwophaseFileWrite, VersionFileWrite, WALSenderTimelineHistoryRead, WALBootstrapSync,
	WALBootstrapWrite, WALCopyRead, WALCopySync, WALCopyWrite, WALInitSync, WALInitWrite, WALRead, WALSync,
	WALSyncMethodAssign, WALWrite, VersionFileSync

when text (PostgreSQL) 17.
value database = str(*(char **)((u64)::MyProcPort + 320))
value user = str(*(char **)((u64)::MyProcPort + 328))
names session 0 = none, idle, active, idle in transaction, fastpath function call, idle in transaction (aborted),
	disabled
names backend 0 = not initialized, client backend, autovacuum launcher, autovacuum worker, background worker, walsender,
	slotsync worker, standalone backend, archiver, background writer, checkpointer, startup, walreceiver,
	walsummarizer, walwriter, logger
names wait 0x01000000 LWLock: = , ShmemIndex, OidGen, XidGen, ProcArray, SInvalRead, SInvalWrite, WALBufMapping,
	WALWrite, ControlFile, , , , MultiXactGen, , , RelCacheInit, CheckpointerComm, TwoPhaseState, TablespaceCreate,
	BtreeVacuum, AddinShmemInit, Autovacuum, AutovacuumSchedule, SyncScan, RelationMapping, , NotifyQueue,
	SerializableXactHash, SerializableFinishedList, SerializablePredicateList, , SyncRep, BackgroundWorker,
	DynamicSharedMemoryControl, AutoFile, ReplicationSlotAllocation, ReplicationSlotControl, , CommitTs,
	ReplicationOrigin, MultiXactTruncation, , LogicalRepWorker, XactTruncation, , WrapLimitsVacuum, NotifyQueueTail,
	WaitEventCustom, WALSummarizer, DSMRegistry, InjectionPoint, SerialControl, XactBuffer, CommitTsBuffer,
	SubtransBuffer, MultiXactOffsetBuffer, MultiXactMemberBuffer, NotifyBuffer, SerialBuffer, WALInsert,
	BufferContent, ReplicationOriginState, ReplicationSlotIO, LockFastPath, BufferMapping, LockManager,
	PredicateLockManager, ParallelHashJoin, ParallelQueryDSA, PerSessionDSA, PerSessionRecordType,
	PerSessionRecordTypmod, SharedTupleStore, SharedTidBitmap, ParallelAppend, PerXactPredicateList, PgStatsDSA,
	PgStatsHash, PgStatsData, LogicalRepLauncherDSA, LogicalRepLauncherHash, DSMRegistryDSA, DSMRegistryHash,
	CommitTsSLRU, MultiXactMemberSLRU, MultiXactOffsetSLRU, NotifySLRU, SerialSLRU, SubtransSLRU, XactSLRU,
	ParallelVacuumDSA
names wait 0x03000000 Lock: = relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object,
	userlock, advisory, applytransaction
names wait 0x04000000 BufferPin: = BufferPin
names wait 0x05000000 Activity: = ArchiverMain, AutovacuumMain, BgwriterHibernate, BgwriterMain, CheckpointerMain,
	LogicalApplyMain, LogicalLauncherMain, LogicalParallelApplyMain, RecoveryWalStream, ReplicationSlotsyncMain,
	ReplicationSlotsyncShutdown, SysloggerMain, WalReceiverMain, WalSenderMain, WalSummarizerWal, WalWriterMain
names wait 0x06000000 Client: = ClientRead, ClientWrite, GssOpenServer, LibpqwalreceiverConnect,
	LibpqwalreceiverReceive, SslOpenServer, WaitForStandbyConfirmation, WalSenderWaitForWal, WalSenderWriteData
names wait 0x07000000 Extension: = Extension
names wait 0x08000000 IPC: = AppendReady, ArchiveCleanupCommand, ArchiveCommand, BackendTermination,
	BackupWaitWalArchive, BgworkerShutdown, BgworkerStartup, BtreePage, BufferIo, CheckpointDelayComplete,
	CheckpointDelayStart, CheckpointDone, CheckpointStart, ExecuteGather, HashBatchAllocate, HashBatchElect,
	HashBatchLoad, HashBuildAllocate, HashBuildElect, HashBuildHashInner, HashBuildHashOuter, HashGrowBatchesDecide,
	HashGrowBatchesElect, HashGrowBatchesFinish, HashGrowBatchesReallocate, HashGrowBatchesRepartition,
	HashGrowBucketsElect, HashGrowBucketsReallocate, HashGrowBucketsReinsert, LogicalApplySendData,
	LogicalParallelApplyStateChange, LogicalSyncData, LogicalSyncStateChange, MessageQueueInternal,
	MessageQueuePutMessage, MessageQueueReceive, MessageQueueSend, MultixactCreation, ParallelBitmapScan,
	ParallelCreateIndexScan, ParallelFinish, ProcarrayGroupUpdate, ProcSignalBarrier, Promote,
	RecoveryConflictSnapshot, RecoveryConflictTablespace, RecoveryEndCommand, RecoveryPause, ReplicationOriginDrop,
	ReplicationSlotDrop, RestoreCommand, SafeSnapshot, SyncRep, WalReceiverExit, WalReceiverWaitStart,
	WalSummaryReady, XactGroupUpdate, WalReceiverUpstreamCatchup
names wait 0x09000000 Timeout: = BaseBackupThrottle, CheckpointWriteDelay, PgSleep, RecoveryApplyDelay,
	RecoveryRetrieveRetryInterval, RegisterSyncRequest, SpinDelay, VacuumDelay, VacuumTruncate, WalSummarizerError
names wait 0x0a000000 IO: = BasebackupRead, BasebackupSync, BasebackupWrite, BuffileRead, BuffileTruncate, BuffileWrite,
	ControlFileRead, ControlFileSync, ControlFileSyncUpdate, ControlFileWrite, ControlFileWriteUpdate, CopyFileRead,
	CopyFileWrite, DataFileExtend, DataFileFlush, DataFileImmediateSync, DataFilePrefetch, DataFileRead,
	DataFileSync, DataFileTruncate, DataFileWrite, DsmAllocate, DsmFillZeroWrite, LockFileAddtodatadirRead,
	LockFileAddtodatadirSync, LockFileAddtodatadirWrite, LockFileCreateRead, LockFileCreateSync,
	LockFileCreateWrite, LockFileRecheckdatadirRead, LogicalRewriteCheckpointSync, LogicalRewriteMappingSync,
	LogicalRewriteMappingWrite, LogicalRewriteSync, LogicalRewriteTruncate, LogicalRewriteWrite, RelationMapRead,
	RelationMapReplace, RelationMapWrite, ReorderBufferRead, ReorderBufferWrite, ReorderLogicalMappingRead,
	ReplicationSlotRead, ReplicationSlotRestoreSync, ReplicationSlotSync, ReplicationSlotWrite, SlruFlushSync,
	SlruRead, SlruSync, SlruWrite, SnapbuildRead, SnapbuildSync, SnapbuildWrite, TimelineHistoryFileSync,
	TimelineHistoryFileWrite, TimelineHistoryRead, TimelineHistorySync, TimelineHistoryWrite, TwophaseFileRead,
	TwophaseFileSync, TwophaseFileWrite, VersionFileSync, VersionFileWrite, WalsenderTimelineHistoryRead,
	WalBootstrapSync, WalBootstrapWrite, WalCopyRead, WalCopySync, WalCopyWrite, WalInitSync, WalInitWrite, WalRead,
	WalSummaryRead, WalSummaryWrite, WalSync, WalSyncMethodAssign, WalWrite

when text (PostgreSQL) 18.
value database = str(*(char **)((u64)::MyProcPort + 384))
value user = str(*(char **)((u64)::MyProcPort + 392))
names session 0 = none, starting, idle, active, idle in transaction, fastpath function call,
	idle in transaction (aborted), disabled
names backend 0 = not initialized, client backend, dead-end client backend, autovacuum launcher, autovacuum worker,
	background worker, walsender, slotsync worker, standalone backend, archiver, background writer, checkpointer,
	io worker, startup, walreceiver, walsummarizer, walwriter, logger
names wait 0x01000000 LWLock: = , ShmemIndex, OidGen, XidGen, ProcArray, SInvalRead, SInvalWrite, WALBufMapping,
	WALWrite, ControlFile, , , , MultiXactGen, , , RelCacheInit, CheckpointerComm, TwoPhaseState, TablespaceCreate,
	BtreeVacuum, AddinShmemInit, Autovacuum, AutovacuumSchedule, SyncScan, RelationMapping, , NotifyQueue,
	SerializableXactHash, SerializableFinishedList, SerializablePredicateList, , SyncRep, BackgroundWorker,
	DynamicSharedMemoryControl, AutoFile, ReplicationSlotAllocation, ReplicationSlotControl, , CommitTs,
	ReplicationOrigin, MultiXactTruncation, , LogicalRepWorker, XactTruncation, , WrapLimitsVacuum, NotifyQueueTail,
	WaitEventCustom, WALSummarizer, DSMRegistry, InjectionPoint, SerialControl, AioWorkerSubmissionQueue,
	XactBuffer, CommitTsBuffer, SubtransBuffer, MultiXactOffsetBuffer, MultiXactMemberBuffer, NotifyBuffer,
	SerialBuffer, WALInsert, BufferContent, ReplicationOriginState, ReplicationSlotIO, LockFastPath, BufferMapping,
	LockManager, PredicateLockManager, ParallelHashJoin, ParallelBtreeScan, ParallelQueryDSA, PerSessionDSA,
	PerSessionRecordType, PerSessionRecordTypmod, SharedTupleStore, SharedTidBitmap, ParallelAppend,
	PerXactPredicateList, PgStatsDSA, PgStatsHash, PgStatsData, LogicalRepLauncherDSA, LogicalRepLauncherHash,
	DSMRegistryDSA, DSMRegistryHash, CommitTsSLRU, MultiXactMemberSLRU, MultiXactOffsetSLRU, NotifySLRU, SerialSLRU,
	SubtransSLRU, XactSLRU, ParallelVacuumDSA, AioUringCompletion
names wait 0x03000000 Lock: = relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object,
	userlock, advisory, applytransaction
names wait 0x04000000 BufferPin: = BufferPin
names wait 0x05000000 Activity: = ArchiverMain, AutovacuumMain, BgwriterHibernate, BgwriterMain, CheckpointerMain,
	CheckpointerShutdown, IoWorkerMain, LogicalApplyMain, LogicalLauncherMain, LogicalParallelApplyMain,
	RecoveryWalStream, ReplicationSlotsyncMain, ReplicationSlotsyncShutdown, SysloggerMain, WalReceiverMain,
	WalSenderMain, WalSummarizerWal, WalWriterMain
names wait 0x06000000 Client: = ClientRead, ClientWrite, GssOpenServer, LibpqwalreceiverConnect,
	LibpqwalreceiverReceive, SslOpenServer, WaitForStandbyConfirmation, WalSenderWaitForWal, WalSenderWriteData
names wait 0x07000000 Extension: = Extension
names wait 0x08000000 IPC: = AppendReady, ArchiveCleanupCommand, ArchiveCommand, BackendTermination,
	BackupWaitWalArchive, BgworkerShutdown, BgworkerStartup, BtreePage, BufferIo, CheckpointDelayComplete,
	CheckpointDelayStart, CheckpointDone, CheckpointStart, ExecuteGather, HashBatchAllocate, HashBatchElect,
	HashBatchLoad, HashBuildAllocate, HashBuildElect, HashBuildHashInner, HashBuildHashOuter, HashGrowBatchesDecide,
	HashGrowBatchesElect, HashGrowBatchesFinish, HashGrowBatchesReallocate, HashGrowBatchesRepartition,
	HashGrowBucketsElect, HashGrowBucketsReallocate, HashGrowBucketsReinsert, LogicalApplySendData,
	LogicalParallelApplyStateChange, LogicalSyncData, LogicalSyncStateChange, MessageQueueInternal,
	MessageQueuePutMessage, MessageQueueReceive, MessageQueueSend, MultixactCreation, ParallelBitmapScan,
	ParallelCreateIndexScan, ParallelFinish, ProcarrayGroupUpdate, ProcSignalBarrier, Promote,
	RecoveryConflictSnapshot, RecoveryConflictTablespace, RecoveryEndCommand, RecoveryPause, ReplicationOriginDrop,
	ReplicationSlotDrop, RestoreCommand, SafeSnapshot, SyncRep, WalReceiverExit, WalReceiverWaitStart,
	WalSummaryReady, XactGroupUpdate, WalReceiverUpstreamCatchup
names wait 0x09000000 Timeout: = BaseBackupThrottle, CheckpointWriteDelay, PgSleep, RecoveryApplyDelay,
	RecoveryRetrieveRetryInterval, RegisterSyncRequest, SpinDelay, VacuumDelay, VacuumTruncate, WalSummarizerError
names wait 0x0a000000 IO: = AioIoCompletion, AioIoUringExecution, AioIoUringSubmit, BasebackupRead, BasebackupSync,
	BasebackupWrite, BuffileRead, BuffileTruncate, BuffileWrite, ControlFileRead, ControlFileSync,
	ControlFileSyncUpdate, ControlFileWrite, ControlFileWriteUpdate, CopyFileCopy, CopyFileRead, CopyFileWrite,
	DataFileExtend, DataFileFlush, DataFileImmediateSync, DataFilePrefetch, DataFileRead, DataFileSync,
	DataFileTruncate, DataFileWrite, DsmAllocate, DsmFillZeroWrite, LockFileAddtodatadirRead,
	LockFileAddtodatadirSync, LockFileAddtodatadirWrite, LockFileCreateRead, LockFileCreateSync,
	LockFileCreateWrite, LockFileRecheckdatadirRead, LogicalRewriteCheckpointSync, LogicalRewriteMappingSync,
	LogicalRewriteMappingWrite, LogicalRewriteSync, LogicalRewriteTruncate, LogicalRewriteWrite, RelationMapRead,
	RelationMapReplace, RelationMapWrite, ReorderBufferRead, ReorderBufferWrite, ReorderLogicalMappingRead,
	ReplicationSlotRead, ReplicationSlotRestoreSync, ReplicationSlotSync, ReplicationSlotWrite, SlruFlushSync,
	SlruRead, SlruSync, SlruWrite, SnapbuildRead, SnapbuildSync, SnapbuildWrite, TimelineHistoryFileSync,
	TimelineHistoryFileWrite, TimelineHistoryRead, TimelineHistorySync, TimelineHistoryWrite, TwophaseFileRead,
	TwophaseFileSync, TwophaseFileWrite, VersionFileSync, VersionFileWrite, WalsenderTimelineHistoryRead,
	WalBootstrapSync, WalBootstrapWrite, WalCopyRead, WalCopySync, WalCopyWrite, WalInitSync, WalInitWrite, WalRead,
	WalSummaryRead, WalSummaryWrite, WalSync, WalSyncMethodAssign, WalWrite
