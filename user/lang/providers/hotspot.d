/* OpenJDK's virtual machine. Its strings have a length and no terminator. */
#define CLASS char *class, int class_len
#define METHOD CLASS, char *method, int method_len, char *signature, int signature_len
#define POOL char *manager, size_t manager_len, char *pool, size_t pool_len
#define USAGE size_t initial, size_t used, size_t committed, size_t max

provider hotspot {
	probe vm__init__begin();
	probe vm__init__end();
	probe vm__shutdown();
	probe vmops__request(char *operation, size_t operation_len, int mode);
	probe vmops__begin(char *operation, size_t operation_len, int mode);
	probe vmops__end(char *operation, size_t operation_len, int mode);

	probe gc__begin(bool full);
	probe gc__end();
	probe mem__pool__gc__begin(POOL, USAGE);
	probe mem__pool__gc__end(POOL, USAGE);
	probe object__alloc(long thread, CLASS, size_t size);

	probe class__loaded(CLASS, void *loader, bool shared);
	probe class__unloaded(CLASS, void *loader, bool shared);
	probe class__initialization__required(CLASS, void *loader, int thread_type);
	probe class__initialization__recursive(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__concurrent(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__erroneous(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__super__failed(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__clinit(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__error(CLASS, void *loader, int thread_type, bool waited);
	probe class__initialization__end(CLASS, void *loader, int thread_type, bool waited);

	probe method__entry(long thread, METHOD);
	probe method__return(long thread, METHOD);
	probe method__compile__begin(char *compiler, size_t compiler_len, METHOD);
	probe method__compile__end(char *compiler, size_t compiler_len, METHOD, bool success);
	probe compiled__method__load(METHOD, void *code, int code_size);
	probe compiled__method__unload(METHOD);

	probe thread__start(char *name, int name_len, long thread, long native_thread, bool daemon);
	probe thread__stop(char *name, int name_len, long thread, long native_thread, bool daemon);
	probe thread__sleep__begin(long millis);
	probe thread__sleep__end(int interrupted);
	probe thread__park__begin(void *parker, int absolute, long time);
	probe thread__park__end(void *parker);
	probe thread__unpark(void *parker);
	probe thread__yield();

	probe monitor__contended__enter(long thread, void *monitor, CLASS);
	probe monitor__contended__entered(long thread, void *monitor, CLASS);
	probe monitor__contended__exit(long thread, void *monitor, CLASS);
	probe monitor__waited(long thread, void *monitor, CLASS);
	probe monitor__notify(long thread, void *monitor, CLASS);
	probe monitor__notifyAll(long thread, void *monitor, CLASS);
	probe monitor__wait(long thread, void *monitor, CLASS, long millis);
};
