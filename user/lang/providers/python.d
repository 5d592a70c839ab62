/* CPython 3.6 and later. The first three were removed in 3.12. */
provider python {
	probe function__entry(char *file, char *function, int line);
	probe function__return(char *file, char *function, int line);
	probe line(char *file, char *function, int line);
	probe gc__start(int generation);
	probe gc__done(long collected);
	probe import__find__load__start(char *module);
	probe import__find__load__done(char *module, int found);
	probe audit(char *event, void *arguments);
};
