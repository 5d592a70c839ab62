/* Linked with workload.c, it gives the thread an OpenTelemetry record and some custom labels. */
#include "../../fixtures/labels/writer.h"

__attribute__((constructor)) static void label_thread(void)
{
	static struct record record = { { 1 }, { 2 }, .valid = 1 };

	publish("tls_v1", (const char *[]){ "region", "tenant", NULL });
	add_attribute(&record, 0, "north");
	add_attribute(&record, 1, "EXECUTE");
	attach(&record);
	set_custom_label("EXECUTE");
}
