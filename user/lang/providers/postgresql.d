/* PostgreSQL 13 to 18. */
#define Oid unsigned int
#define BLOCK int fork, unsigned int block, Oid tablespace, Oid database, Oid relation
#define LOCK_TAG unsigned int field1, unsigned int field2, unsigned int field3, unsigned int field4

provider postgresql {
	probe transaction__start(unsigned int transaction);
	probe transaction__commit(unsigned int transaction);
	probe transaction__abort(unsigned int transaction);

	probe query__start(char *query);
	probe query__done(char *query);
	probe query__parse__start(char *query);
	probe query__parse__done(char *query);
	probe query__rewrite__start(char *query);
	probe query__rewrite__done(char *query);
	probe query__plan__start();
	probe query__plan__done();
	probe query__execute__start();
	probe query__execute__done();
	probe statement__status(char *query);
	probe sort__start(int sort_type, bool unique, int keys, int work_mem_kb, bool random_access, int parallel);
	probe sort__done(bool external, long space_used);

	probe lwlock__acquire(char *tranche, int mode);
	probe lwlock__acquire__or__wait(char *tranche, int mode);
	probe lwlock__acquire__or__wait__fail(char *tranche, int mode);
	probe lwlock__condacquire(char *tranche, int mode);
	probe lwlock__condacquire__fail(char *tranche, int mode);
	probe lwlock__wait__start(char *tranche, int mode);
	probe lwlock__wait__done(char *tranche, int mode);
	probe lwlock__release(char *tranche);
	probe lock__wait__start(LOCK_TAG, unsigned int lock_type, int mode);
	probe lock__wait__done(LOCK_TAG, unsigned int lock_type, int mode);
	probe deadlock__found();

	/* Up to 15. */
	probe buffer__read__start(BLOCK, int backend, bool extend);
	probe buffer__read__done(BLOCK, int backend, bool extend, bool found);
	probe buffer__write__dirty__start(BLOCK);
	probe buffer__write__dirty__done(BLOCK);
	/* From 16 on, where extending a relation has markers of its own. */
	probe buffer__read__start(BLOCK, int backend);
	probe buffer__read__done(BLOCK, int backend, bool found);
	probe buffer__extend__start(int fork, Oid tablespace, Oid database, Oid relation, int backend, unsigned int blocks);
	probe buffer__extend__done(int fork, Oid tablespace, Oid database, Oid relation, int backend, unsigned int blocks,
				   unsigned int first_block);

	probe buffer__flush__start(BLOCK);
	probe buffer__flush__done(BLOCK);
	probe smgr__md__read__start(BLOCK, int backend);
	probe smgr__md__read__done(BLOCK, int backend, int bytes, int requested);
	probe smgr__md__write__start(BLOCK, int backend);
	probe smgr__md__write__done(BLOCK, int backend, int bytes, int requested);

	probe checkpoint__start(int flags);
	probe checkpoint__done(int written, int buffers, int wal_added, int wal_removed, int wal_recycled);
	probe buffer__checkpoint__start(int flags);
	probe buffer__checkpoint__sync__start();
	probe buffer__checkpoint__done();
	probe buffer__sync__start(int buffers, int dirty);
	probe buffer__sync__written(int buffer);
	probe buffer__sync__done(int buffers, int written, int dirty);
	probe clog__checkpoint__start(bool is_normal);
	probe clog__checkpoint__done(bool is_normal);
	probe subtrans__checkpoint__start(bool is_normal);
	probe subtrans__checkpoint__done(bool is_normal);
	probe multixact__checkpoint__start(bool is_normal);
	probe multixact__checkpoint__done(bool is_normal);
	probe twophase__checkpoint__start();
	probe twophase__checkpoint__done();

	probe wal__insert(unsigned char resource_manager, unsigned char info);
	probe wal__switch();
	probe wal__buffer__write__dirty__start();
	probe wal__buffer__write__dirty__done();
};
