package db

import "strings"

// HarmlessLister is a Product that lists the names under which it keeps no secrets.
type HarmlessLister interface {
	Harmless() Harmless
}

// Harmless holds lists of names whose values may be shown and stored. White space separates the names, and # begins
// a comment. A name that any product lists counts for all, since a value may be shown before its product is known.
type Harmless struct {
	// Settings lists the server's settings that are enumerations, lists of such, or names of files, hosts and objects.
	// Any other setting is shown only if its value is a number or a switch. Never list a setting that takes a command,
	// SQL, a URL or a connection string. Names are in lower case.
	Settings string
	// Parameters lists the parameters of URLs that the product adds to its protocol's.
	Parameters string
	// Variables lists the environment variables of its server.
	Variables string
}

// harmlessNames holds the lists of this package and of all products.
type harmlessNames struct{ settings, parameters, variables map[string]bool }

var harmless = newHarmlessNames()

func newHarmlessNames() harmlessNames {
	names := harmlessNames{settings: map[string]bool{}, parameters: map[string]bool{}, variables: map[string]bool{}}
	names.add(Harmless{
		Parameters: nativeParameters + sessionSettings + pragmas +
			pgJDBCParameters + connectorJParameters + otherDriversParameters,
		Variables: processVariables,
	})
	return names
}

func (h harmlessNames) add(lists Harmless) {
	for _, name := range listedNames(lists.Settings) {
		h.settings[name] = true
	}
	for _, name := range listedNames(lists.Parameters) {
		h.parameters[ParameterKey(name)] = true
	}
	for _, name := range listedNames(lists.Variables) {
		h.variables[name] = true
	}
}

func listedNames(list string) []string {
	var names []string
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.Fields(line)...)
	}
	return names
}

var nameSeparators = strings.NewReplacer("-", "", "_", "")

// ParameterKey returns a parameter's name without what its spellings differ in: letter case, hyphens and underscores.
func ParameterKey(name string) string { return nameSeparators.Replace(strings.ToLower(name)) }

// isHarmlessParameter reports whether a parameter of a database URL is known to hold no secret.
func isHarmlessParameter(name string) bool { return harmless.parameters[ParameterKey(name)] }

// processVariables lists the environment variables that steer the loader, the allocator, threads and the locale.
const processVariables = `
	GLIBC_TUNABLES LD_LIBRARY_PATH LD_PRELOAD LD_BIND_NOW PATH TMPDIR TZ LANG LC_ALL LC_COLLATE LC_CTYPE MALLOC_CONF
	MALLOC_ARENA_MAX MALLOC_ARENA_TEST MALLOC_MMAP_MAX_ MALLOC_MMAP_THRESHOLD_ MALLOC_TOP_PAD_ MALLOC_TRIM_THRESHOLD_
	TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES TCMALLOC_RELEASE_RATE TCMALLOC_MEMFS_MALLOC_PATH
	MIMALLOC_ALLOW_LARGE_OS_PAGES HUGETLB_MORECORE HUGETLB_ELFMAP HUGETLB_SHM OMP_NUM_THREADS`

// nativeParameters lists the parameters of dbdyno's own connections.
const nativeParameters = `
	user dbname host port socket load_balance_hosts target_session_attrs connect_timeout application_name options
	service servicefile passfile skip-password channel_binding require_auth min_protocol_version max_protocol_version
	gssencmode sslmode sslrootcert sslcert sslkey sslcertmode sslsni sslnegotiation sslcrl ssl-ca tls tls-version`

// sessionSettings lists the settings that benchmarks give to their sessions.
const sessionSettings = `
	search_path timezone datestyle client_encoding role default_transaction_isolation default_transaction_read_only
	default_tablespace default_table_access_method synchronous_commit commit_delay commit_siblings work_mem
	maintenance_work_mem temp_buffers statement_timeout lock_timeout deadlock_timeout
	idle_in_transaction_session_timeout jit plan_cache_mode random_page_cost seq_page_cost effective_cache_size
	effective_io_concurrency enable_seqscan enable_indexscan enable_indexonlyscan enable_bitmapscan enable_hashjoin
	enable_mergejoin enable_nestloop enable_sort max_parallel_workers_per_gather wal_compression
	session_replication_role transaction_isolation tx_isolation transaction_read_only tx_read_only autocommit sql_mode
	time_zone sql_log_bin binlog_format binlog_row_image foreign_key_checks unique_checks innodb_lock_wait_timeout
	lock_wait_timeout innodb_snapshot_isolation max_execution_time max_statement_time wait_timeout net_read_timeout
	net_write_timeout default_storage_engine optimizer_switch sort_buffer_size join_buffer_size tmp_table_size
	query_cache_type resultset_metadata auto_increment_increment auto_increment_offset wsrep_sync_wait
	wsrep_retry_autocommit group_replication_consistency tidb_txn_mode`

// pgJDBCParameters lists the parameters of the JDBC drivers for PostgreSQL's protocol.
const pgJDBCParameters = `
	adaptiveFetch allowEncodingChanges assumeMinServerVersion autosave binaryTransfer binaryTransferDisable
	binaryTransferEnable cancelSignalTimeout cleanupSavepoints currentSchema databaseMetadataCacheFields
	databaseMetadataCacheFieldsMiB defaultRowFetchSize disableColumnSanitiser escapeSyntaxCallMode gsslib
	hostRecheckSeconds loggerFile loggerLevel loginTimeout logServerErrorDetail logUnclosedConnections maxResultBuffer
	preferQueryMode preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold protocolVersion
	queryTimeout readOnly readOnlyMode receiveBufferSize replication reWriteBatchedInserts sendBufferSize socketFactory
	socketTimeout ssl sslfactory sslhostnameverifier sslResponseTimeout stringtype targetServerType tcpKeepAlive
	tcpNoDelay`

// connectorJParameters lists the parameters of the JDBC drivers for MySQL's protocol.
const connectorJParameters = `
	allowLoadLocalInfile allowLocalInfile allowMultiQueries allowPublicKeyRetrieval alwaysSendSetIsolation
	autoReconnect cacheCallableStmts cachePrepStmts cacheResultSetMetadata cacheServerConfiguration
	callableStmtCacheSize characterEncoding characterSetResults clientCertificateKeyStoreType
	clientCertificateKeyStoreUrl connectionCollation connectionTimeZone continueBatchOnError createDatabaseIfNotExist
	defaultFetchSize disablePipeline disableSslHostnameVerification dontTrackOpenResources elideSetAutoCommits
	emulateUnsupportedPstmts enabledSSLCipherSuites enabledSslProtocolSuites enabledTLSProtocols enableQueryTimeouts
	failOverReadOnly ha.loadBalanceStrategy jdbcCompliantTruncation keyStore keyStoreType loadBalanceBlacklistTimeout
	loadBalanceBlocklistTimeout loadBalanceStrategy localSocket maintainTimeStats maxAllowedPacket maxPoolSize
	maxReconnects minPoolSize netTimeoutForStreamingResults nullCatalogMeansCurrent permitMysqlScheme pool
	prepStmtCacheSize prepStmtCacheSqlLimit profileSQL requireSSL retriesAllDown rewriteBatchedStatements
	serverRSAPublicKeyFile serverSslCert serverTimezone sessionVariables tcpRcvBuf tcpSndBuf tinyInt1isBit
	tlsCiphersuites tlsVersions trustCertificateKeyStoreType trustCertificateKeyStoreUrl trustServerCertificate
	trustStore trustStoreType useAffectedRows useBatchMultiSend useBulkStmts useBulkStmtsForInserts useCompression
	useConfigs useCursorFetch useInformationSchema useLocalSessionState useLocalTransactionState usePipelineAuth
	useReadAheadInput useServerPrepStmts useSSL useUnbufferedInput useUnicode verifyServerCertificate
	zeroDateTimeBehavior`

// otherDriversParameters lists parameters that many other JDBC drivers have.
const otherDriversParameters = `
	databaseName schema encrypt`
