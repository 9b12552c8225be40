// SPDX-License-Identifier: GPL-2.0
/*
 * The library and the tool against a newer or older module, whose messages the
 * cases simulate.
 */
#include <linux/genetlink.h>
#include <sched.h>

#include "lib/netlink/request.h"
#undef __printf
#include "lib/c/harness.h"

FIXTURE(versions)
{
	struct client *client;
	struct service service;
	struct error err;
};

FIXTURE_SETUP(versions)
{
	module_load();
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	self->client = client_open(&self->err);
	ASSERT_NE(NULL, self->client);
	service_init(&self->service);
	stpcpy(self->service.name, "web");
	self->service.protocol = IPPROTO_TCP;
	ASSERT_EQ(0,
		  vip_parse("203.0.113.10:80", &self->service.vip, &self->err));
}

FIXTURE_TEARDOWN(versions)
{
	client_close(self->client);
}

TEST_CASE(versions, newer_setting)
{
	struct stats stats;

	client_begin_transaction(self->client);
	nla_put_u32(message_build_service_new(self->client, &self->service),
		    RINGLB_A_MAX + 1, 1);
	ASSERT_EQ(0, client_stage(self->client, &self->err));
	ASSERT_EQ(-1, client_commit(self->client, 0, 0, &self->err));
	EXPECT_EQ(1, self->err.request);
	EXPECT_NE(NULL, strstr(self->err.message, "module is too old"));
	ASSERT_EQ(0, kernel_get_stats(self->client, &stats, &self->err));
	EXPECT_EQ(0, stats.nr_services);
}

TEST_CASE(versions, newer_command)
{
	client_start_request(self->client, UINT8_MAX);
	ASSERT_EQ(-1, client_call(self->client, nullptr, nullptr, &self->err));
	EXPECT_NE(NULL, strstr(self->err.message, "module is too old"));
}

/* An older tool still manages the service, but refuses to lose the setting. */
TEST_CASE(versions, newer_check)
{
	static const char check[] = "type\0http\0method\0HEAD";

	nla_put(message_build_service_new(self->client, &self->service),
		RINGLB_A_CHECK, sizeof(check), check);
	ASSERT_EQ(0, client_call(self->client, nullptr, nullptr, &self->err));
	EXPECT_EQ(0, system("ringlb backend add web 10.1.0.2"));
	EXPECT_EQ(0, system("ringlb show | grep -q 'check http'"));
	EXPECT_EQ(0,
		  system("ringlb save 2>&1 | grep -q 'method.*use a newer'"));
	EXPECT_EQ(
		0,
		system("ringlb service set web check-rise 1 2>&1 | grep -q method"));
}

/* A newer module's reply has an unknown attribute and an unknown mode. */
TEST_CASE(versions, newer_reply)
{
	struct nl_msg *reply;
	struct message msg = {};
	struct service parsed;

	self->service.mode = 99;
	reply = message_build_service_new(self->client, &self->service);
	nla_put_u32(reply, RINGLB_A_MAX + 1, 1);
	ASSERT_EQ(0, nlmsg_parse(nlmsg_hdr(reply), GENL_HDRLEN, msg.attrs,
				 RINGLB_A_MAX, nullptr));
	service_from_message(&parsed, &msg);
	EXPECT_STREQ("web", parsed.name);
	EXPECT_EQ(0, strcmp("99", enum_format(&mode_names, parsed.mode).s));
}

TEST_CASE(versions, module_replaced)
{
	struct stats stats;

	module_unload();
	module_load();
	ASSERT_EQ(-1, kernel_get_stats(self->client, &stats, &self->err));
	EXPECT_EQ(ENODEV, self->err.code);
}

TEST_MAIN
