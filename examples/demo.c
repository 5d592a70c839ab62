/* A toy database with MySQL's markers. Each marker is one nop until a tracer attaches. Try:
 *   sdttrace usdt:mysql:update__start -- build/examples/demo */
#include <stdio.h>
#include <sys/sdt.h>
#include <unistd.h>

enum {
	ACCOUNTS = 100,
	ROW_WRITE_US = 200
};

static long balances[ACCOUNTS];

static void update(const char *query, int first, int last, long amount)
{
	unsigned long matched = 0;

	DTRACE_PROBE1(mysql, update__start, query);
	for (int id = first; id <= last; id++, matched++) {
		DTRACE_PROBE2(mysql, update__row__start, &"bank"[0], &"accounts"[0]);
		balances[id] += amount;
		usleep(ROW_WRITE_US);
		DTRACE_PROBE1(mysql, update__row__done, 0);
	}
	DTRACE_PROBE3(mysql, update__done, 0, matched, amount ? matched : 0);
}

static void add_to_accounts(int first, int last, long amount)
{
	const unsigned long connection = 1;
	const char *database = "bank", *user = "teller", *host = "localhost";
	char text[128];
	const char *query = text;

	snprintf(text, sizeof(text), "UPDATE accounts SET balance = balance + %ld WHERE id BETWEEN %d AND %d", amount,
		 first, last);
	DTRACE_PROBE5(mysql, query__start, query, connection, database, user, host);
	update(query, first, last, amount);
	DTRACE_PROBE1(mysql, query__done, 0);
}

int main(void)
{
	long total = 0;

	add_to_accounts(7, 7, 250);
	add_to_accounts(0, ACCOUNTS - 1, 10);
	add_to_accounts(40, 59, 0);
	add_to_accounts(1, 3, 75);
	for (int id = 0; id < ACCOUNTS; id++)
		total += balances[id];
	printf("demo: ran 4 updates; the bank holds %ld\n", total);
	return 0;
}
