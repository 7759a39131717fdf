#!/usr/bin/env bats
# Real Maven fetches from the test's own server, whose name only the proxy may reach.

load ../cli/helpers

setup() {
	require_sandbox
	require_isolation
	require_program mvn
	setup_box

	# A parent is fetched before any plugin, so 'validate' needs nothing else.
	local dir=$BOX/www/test/parent/1
	mkdir -p "$dir"
	cat >"$dir/parent-1.pom" <<-END
		<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>
		<groupId>test</groupId><artifactId>parent</artifactId><version>1</version></project>
	END
	sha1sum <"$dir/parent-1.pom" | cut -d' ' -f1 >"$dir/parent-1.pom.sha1"
	cat >pom.xml <<-END
		<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>
		<parent><groupId>test</groupId><artifactId>parent</artifactId><version>1</version>
		<relativePath/></parent><artifactId>app</artifactId><repositories><repository>
		<id>central</id><url>https://a.cowfs.test:8443</url></repository></repositories></project>
	END

	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.cowfs.test \
		-addext subjectAltName=DNS:a.cowfs.test -keyout "$BOX/key" -out certificate 2>/dev/null
	cat certificate >>"$BOX/key"
	keytool -importcert -noprompt -file certificate -keystore trusted -storepass made-up 2>/dev/null
	python3 "$BATS_TEST_DIRNAME/../cli/server.py" 8443 "$BOX/www" "$BOX/key" 2>"$BOX/requests" 3>&- &
	eventually bash -c ': <>/dev/tcp/127.0.0.1/8443'
}

@test "Maven fetches through the proxy, quietly, and keeps the user's options" {
	export MAVEN_OPTS="-Duser.home=$HOME -Dhttps.proxyHost=other.test -Dhttp.nonProxyHosts=*.test
		-Djavax.net.ssl.trustStore=$PWD/trusted -Djavax.net.ssl.trustStorePassword=made-up"
	MAVEN_OPTS=${MAVEN_OPTS//$'\n'/}
	run -1 cowfs run --env MAVEN_OPTS mvn -B validate
	assert_contains "$output" 'cowfs allow a.cowfs.test:8443'

	run -0 cowfs run --env MAVEN_OPTS --allow-net a.cowfs.test:8443 mvn -B -U validate
	assert_contains "$output" 'BUILD SUCCESS'
	refute_contains "$output" 'Picked up'
	assert_contains "$(<"$BOX/requests")" 'GET /test/parent/1/parent-1.pom'
	sandboxed 'test -f ~/.m2/repository/test/parent/1/parent-1.pom'
	assert_missing ~/.m2
}
