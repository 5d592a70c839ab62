probekit-application 1
program mysqld, mysqld-*, mariadbd, mariadbd-*

# MariaDB, and MySQL 5. A session's own struct differs between builds, so its values are kept from probes.
by wait,query
idle busy == 0
warn a statement that began before the trace is not seen, and its session counts as idle
refuse it has neither the mysql markers nor the dispatch_command() of MariaDB

value wait = 0
names wait 0 = CPU, Sleep, DiskIO, RowLock, GlobalLock, MetadataLock, TableLock, UserLock, Binlog, GroupCommit, Sync, Net
names command 0 = Sleep, Quit, Init DB, Query, Field List, Create DB, Drop DB, Refresh, Shutdown, Statistics, Processlist,
	Connect, Kill, Debug, Ping, Time, Delayed insert, Change user, Binlog Dump, Table Dump, Connect Out,
	Register Slave, Prepare, Execute, Long Data, Close stmt, Reset stmt, Set option, Fetch

# dispatch_command(command, session, packet, length, ...). Only a Query, which is 3, has text in its packet, so the
# length is multiplied by 1 for that, and by 0 for the rest.
when text _Z16dispatch_command19enum_server_commandP3THDPcj
refuse
mark query = sql((char *)arg2, arg3:u32 * (1 - ((arg0:u8 ^ 3) + 255) / 256))@uprobe:dispatch_command
mark command = arg0:u8@uprobe:dispatch_command
mark busy = 1@uprobe:dispatch_command
mark busy = 0@uretprobe:dispatch_command

when marker mysql:query__start
refuse
mark query = sql(query)@usdt:mysql:query__start
mark database = str(db)@usdt:mysql:query__start
mark user = str(user)@usdt:mysql:query__start
mark busy = 1@usdt:mysql:query__start
mark busy = 0@usdt:mysql:query__done

# This marker fires for prepared statements too, with their text.
when marker mysql:query__exec__start
mark query = sql(query)@usdt:mysql:query__start
mark query = sql(query)@usdt:mysql:query__exec__start

when marker mysql:command__start
mark command = command@usdt:mysql:command__start
mark busy = 1@usdt:mysql:command__start
mark busy = 0@usdt:mysql:command__done

# The server tells its thread pool of each long wait.
when function thd_wait_begin
mark wait = arg1:u8@uprobe:thd_wait_begin
mark wait = 0@uprobe:thd_wait_end
