/* MySQL 5.5 to 5.7 and MariaDB, when built with DTrace support. A status of 0 is success. */
provider mysql {
	probe connection__start(unsigned long connection, char *user, char *host);
	probe connection__done(int status, unsigned long connection);
	probe command__start(unsigned long connection, int command, char *user, char *host);
	probe command__done(int status);

	probe query__start(char *query, unsigned long connection, char *db, char *user, char *host);
	probe query__done(int status);
	probe query__parse__start(char *query);
	probe query__parse__done(int status);
	probe query__cache__hit(char *query, unsigned long rows);
	probe query__cache__miss(char *query);
	probe query__exec__start(char *query, unsigned long connection, char *db, char *user, char *host, int exec_type);
	probe query__exec__done(int status);

	probe select__start(char *query);
	probe select__done(int status, unsigned long rows);
	probe insert__start(char *query);
	probe insert__done(int status, unsigned long rows);
	probe insert__select__start(char *query);
	probe insert__select__done(int status, unsigned long rows);
	probe delete__start(char *query);
	probe delete__done(int status, unsigned long rows);
	probe multi__delete__start(char *query);
	probe multi__delete__done(int status, unsigned long rows);
	probe update__start(char *query);
	probe update__done(int status, unsigned long matched, unsigned long changed);
	probe multi__update__start(char *query);
	probe multi__update__done(int status, unsigned long matched, unsigned long changed);

	probe insert__row__start(char *db, char *table);
	probe insert__row__done(int status);
	probe update__row__start(char *db, char *table);
	probe update__row__done(int status);
	probe delete__row__start(char *db, char *table);
	probe delete__row__done(int status);
	probe index__read__row__start(char *db, char *table);
	probe index__read__row__done(int status);
	probe handler__rdlock__start(char *db, char *table);
	probe handler__rdlock__done(int status);
	probe handler__wrlock__start(char *db, char *table);
	probe handler__wrlock__done(int status);
	probe handler__unlock__start(char *db, char *table);
	probe handler__unlock__done(int status);
	probe read__row__start(char *db, char *table, int is_scan);
	probe read__row__done(int status);
	probe filesort__start(char *db, char *table);
	probe filesort__done(int status, unsigned long rows);

	probe net__read__start();
	probe net__read__done(int status, unsigned long bytes);
	probe net__write__start(unsigned long bytes);
	probe net__write__done(int status);

	probe keycache__read__start(char *file, unsigned long bytes, unsigned long mem_used, unsigned long mem_free);
	probe keycache__read__block(unsigned long bytes);
	probe keycache__read__done(unsigned long mem_used, unsigned long mem_free);
	probe keycache__write__start(char *file, unsigned long bytes, unsigned long mem_used, unsigned long mem_free);
	probe keycache__write__block(unsigned long bytes);
	probe keycache__write__done(unsigned long mem_used, unsigned long mem_free);
	probe keycache__read__hit();
	probe keycache__read__miss();
};
