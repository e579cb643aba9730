import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLRecoverableException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;

/**
 * dbdyno's way to a JDBC driver: a thread and two pipes for each connection. wire.go describes what crosses them.
 * It is Java 8, and has no nested class, so that its one file can be removed once it runs.
 */
public final class Bridge implements Runnable {
    // The commands.
    private static final byte CONNECT = 1;
    private static final byte AUTOCOMMIT = 2;
    private static final byte ISOLATION = 3;
    private static final byte COMMIT = 4;
    private static final byte ROLLBACK = 5;
    private static final byte PREPARE = 6;
    private static final byte EXECUTE = 7;
    private static final byte TEXT = 8;
    private static final byte QUERY = 9;
    private static final byte LOAD = 10;

    // The statuses.
    private static final byte DONE = 0;
    private static final byte REFUSED = 1;
    private static final byte LOST = 2;

    // The kinds of values, as db.Kind numbers them, and the SQL type of each.
    private static final byte NULL = 0;
    private static final byte INT = 1;
    private static final byte MONEY = 2;
    private static final byte RATE = 3;
    private static final byte STRING = 4;
    private static final byte TIME = 5;
    private static final int[] SQL_TYPES = {
        Types.NULL, Types.INTEGER, Types.DECIMAL, Types.DECIMAL, Types.VARCHAR, Types.TIMESTAMP,
    };

    private static final int LENGTH_SIZE = 4;
    private static final int BUFFER_SIZE = 8192;

    private static final Map<Integer, Bridge> OPEN = new ConcurrentHashMap<>();

    /** Takes an order to open a connection or, without a path, to end one. Standard input ends when dbdyno does. */
    public static void main(String[] args) throws InterruptedException {
        try (DataInputStream orders = new DataInputStream(System.in)) {
            while (true) {
                int id = orders.readInt();
                byte[] path = new byte[orders.readInt()];
                orders.readFully(path);
                if (path.length > 0) {
                    Bridge bridge = new Bridge(id, new String(path, StandardCharsets.UTF_8));
                    OPEN.put(id, bridge);
                    new Thread(bridge).start();
                } else {
                    Bridge bridge = OPEN.get(id);
                    if (bridge != null) {
                        bridge.end();
                    }
                }
            }
        } catch (IOException ended) {
            OPEN.values().forEach(Bridge::end);
            for (int i = 0; i < 40 && !OPEN.isEmpty(); i++) {
                Thread.sleep(5);
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        } finally {
            Runtime.getRuntime().halt(0); // a driver's threads and hooks have no say
        }
    }

    private final int id;
    private final String path;
    private final List<PreparedStatement> prepared = new ArrayList<>();
    private ByteBuffer in = ByteBuffer.allocate(BUFFER_SIZE);
    private ByteBuffer out = ByteBuffer.allocate(BUFFER_SIZE);
    private Statement plain;
    private Connection connection;
    private volatile Statement running;
    private volatile boolean ended;

    private Bridge(int id, String path) {
        this.id = id;
        this.path = path;
    }

    /**
     * A connection ends with its pipe, once its statement has returned. So the statement is cancelled, on a thread of
     * its own since cancelling may hang.
     * The connection is never aborted: a driver may do that by logging out, which on some servers commits.
     */
    private void end() {
        ended = true;
        Statement cancelled = running;
        if (cancelled != null) {
            new Thread(() -> {
                try {
                    cancelled.cancel();
                } catch (SQLException | RuntimeException ignored) {
                    // The statement runs to its end.
                }
            }).start();
        }
    }

    @Override
    public void run() {
        try (InputStream requests = new FileInputStream(path + "/requests");
                OutputStream answers = new FileOutputStream(path + "/answers")) {
            out.putInt(0); // The first answer is empty, and says that the pipes are open.
            do {
                out.putInt(0, out.position() - LENGTH_SIZE);
                answers.write(out.array(), 0, out.position());
                receive(requests);
                serve();
                running = null;
            } while (!ended);
        } catch (IOException closed) {
            // dbdyno has closed the pipes.
        } finally {
            close();
            OPEN.remove(id);
        }
    }

    private void close() {
        try (Connection closing = connection) {
            if (closing != null && !closing.getAutoCommit()) {
                closing.rollback(); // some drivers commit when they close
            }
        } catch (SQLException | RuntimeException ignored) {
            // the server rolls back
        }
    }

    private void receive(InputStream requests) throws IOException {
        in = ByteBuffer.wrap(in.array());
        int have = 0;
        int need = LENGTH_SIZE;
        while (have < need) {
            int n = requests.read(in.array(), have, Math.min(in.capacity(), Math.max(need, BUFFER_SIZE)) - have);
            if (n < 0) {
                throw new EOFException();
            }
            have += n;
            if (have >= LENGTH_SIZE) {
                need = LENGTH_SIZE + in.getInt(0);
            }
            if (need > in.capacity()) {
                in = ByteBuffer.wrap(Arrays.copyOf(in.array(), need));
            }
        }
        in = ByteBuffer.wrap(in.array(), LENGTH_SIZE, need - LENGTH_SIZE);
    }

    /** Runs a request's commands up to the first that fails. */
    private void serve() {
        out = ByteBuffer.wrap(out.array()).putInt(0);
        while (in.hasRemaining() && !ended) {
            int start = out.position();
            try {
                reserve(1).put(DONE);
                runCommand(in.get());
            } catch (Throwable failure) {
                out.position(start);
                report(failure);
                return;
            }
        }
    }

    private void runCommand(byte command) throws Exception {
        switch (command) {
            case CONNECT: connect(); break;
            case AUTOCOMMIT: connection.setAutoCommit(in.get() != 0); break;
            case ISOLATION: connection.setTransactionIsolation(in.get()); break;
            case COMMIT: connection.commit(); break;
            case ROLLBACK: connection.rollback(); break;
            case PREPARE: prepare(); break;
            case EXECUTE: execute(); break;
            case TEXT: executeText(); break;
            case QUERY: query(); break;
            case LOAD: load(); break;
            default: throw new IllegalStateException("unknown command " + command);
        }
    }

    private void report(Throwable failure) {
        boolean fromDriver = failure instanceof SQLException;
        SQLException refusal = fromDriver ? (SQLException) failure : new SQLException(failure.toString());
        if (refusal instanceof BatchUpdateException && refusal.getNextException() != null) {
            refusal = refusal.getNextException();
        }
        String state = refusal.getSQLState() == null ? "" : refusal.getSQLState();
        boolean usable = fromDriver && !(failure instanceof SQLRecoverableException) && isUsable(state);
        reserve(5).put(usable ? REFUSED : LOST).putInt(refusal.getErrorCode());
        put(state);
        String message = String.valueOf(refusal.getMessage());
        Throwable cause = refusal.getCause();
        // Of a failure in the network, a driver may say only that there was one.
        if (cause instanceof IOException && !message.contains(String.valueOf(cause.getMessage()))) {
            message += " " + cause;
        }
        put(message);
    }

    /** Drivers differ in how they tell of a lost connection, so it is asked, except after a conflict or a duplicate. */
    private boolean isUsable(String state) {
        try {
            return connection != null && !state.startsWith("08") && !connection.isClosed()
                && (state.startsWith("40") || state.startsWith("23") || connection.isValid(10));
        } catch (SQLFeatureNotSupportedException | AbstractMethodError unknown) {
            return true;
        } catch (SQLException | RuntimeException failure) {
            return false;
        }
    }

    private void connect() throws Exception {
        String url = readString();
        String named = readString();
        Properties properties = new Properties();
        for (String key : new String[] {"user", "password"}) {
            String value = readString();
            if (!value.isEmpty()) {
                properties.setProperty(key, value);
            }
        }
        Driver driver = findDriver(url, named);
        if (driver != null) {
            connection = driver.connect(url, properties);
        }
        if (connection == null) {
            throw new SQLException("", "no driver");
        }
        connection.setAutoCommit(true);
        plain = withLargeFetches(connection.createStatement());
        DatabaseMetaData about = connection.getMetaData();
        put(about.getDatabaseProductName());
        put(about.getDatabaseProductVersion());
        put(about.getDriverName() + " " + about.getDriverVersion());
        put(System.getProperty("java.version"));
        reserve(1).put((byte) connection.getTransactionIsolation());
    }

    /** DriverManager would quote the URL, and with it a password. The named class is for a jar that lists none. */
    private static synchronized Driver findDriver(String url, String named) throws Exception {
        for (Driver driver : ServiceLoader.load(Driver.class)) {
            if (driver.acceptsURL(url)) {
                return driver;
            }
        }
        try {
            return (Driver) Class.forName(named).getConstructor().newInstance();
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    /** Some drivers fetch ten rows at a time, where sysbench's ranges have a hundred. */
    private static <T extends Statement> T withLargeFetches(T statement) {
        try {
            if (statement.getFetchSize() > 0 && statement.getFetchSize() < 128) {
                statement.setFetchSize(128);
            }
        } catch (SQLException | UnsupportedOperationException ignored) {
            // The driver keeps its own fetch size.
        }
        return statement;
    }

    private void prepare() throws SQLException {
        PreparedStatement statement = connection.prepareStatement(readString());
        prepared.add(statement);
        if (in.get() != 0) {
            try {
                // Without this call, a driver may not ask the server until the run has begun.
                withLargeFetches(statement).getMetaData();
            } catch (SQLException refusal) {
                if (String.valueOf(refusal.getSQLState()).startsWith("42")) {
                    throw refusal;
                }
            } catch (RuntimeException ignored) {
                // The driver cannot tell beforehand.
            }
        }
    }

    private void execute() throws SQLException {
        PreparedStatement statement = prepared.get(in.getInt());
        bind(statement, in.getInt());
        running = statement;
        answer(statement, statement.execute());
    }

    private void executeText() throws SQLException {
        running = plain;
        answer(plain, plain.execute(readString()));
    }

    private void bind(PreparedStatement statement, int count) throws SQLException {
        for (int i = 1; i <= count; i++) {
            switch (in.get()) {
                case NULL: statement.setNull(i, SQL_TYPES[in.get()]); break;
                case MONEY: statement.setBigDecimal(i, BigDecimal.valueOf(in.getLong(), 2)); break;
                case RATE: statement.setBigDecimal(i, BigDecimal.valueOf(in.getLong(), 4)); break;
                case STRING: statement.setString(i, readString()); break;
                case TIME: statement.setTimestamp(i, new Timestamp(1000 * in.getLong())); break;
                default:
                    long n = in.getLong();
                    if (n == (int) n) {
                        statement.setInt(i, (int) n);
                    } else {
                        statement.setLong(i, n);
                    }
            }
        }
    }

    /** Reads the kinds of the columns that are wanted, and writes the count of rows and their cells. */
    private void answer(Statement statement, boolean hasRows) throws SQLException {
        int width = in.get();
        int kindsAt = in.position();
        in.position(kindsAt + width);

        int countAt = reserve(4).position();
        int count = 0;
        out.putInt(hasRows ? 0 : Math.max(statement.getUpdateCount(), 0));
        if (!hasRows) {
            return;
        }
        try (ResultSet rows = statement.getResultSet()) {
            for (; rows.next(); count++) {
                for (int i = 0; i < width; i++) {
                    put(rows, i + 1, in.get(kindsAt + i));
                }
            }
        }
        out.putInt(countAt, count);
    }

    private void put(ResultSet rows, int column, byte kind) throws SQLException {
        long n = 0;
        String text = null;
        if (kind == STRING) {
            text = rows.getString(column);
        } else if (kind == INT) {
            n = rows.getLong(column);
        } else if (kind == TIME) {
            Timestamp time = rows.getTimestamp(column);
            n = time == null ? 0 : Math.floorDiv(time.getTime(), 1000L);
        } else {
            BigDecimal number = rows.getBigDecimal(column);
            n = number == null ? 0 : number.movePointRight(kind == MONEY ? 2 : 4).longValueExact();
        }
        if (kind == STRING ? text == null : rows.wasNull()) {
            reserve(1).put(NULL);
        } else if (kind == STRING) {
            reserve(1).put(kind);
            put(text);
        } else {
            reserve(9).put(kind).putLong(n);
        }
    }

    private void query() throws SQLException {
        running = plain;
        try (ResultSet rows = plain.execute(readString()) ? plain.getResultSet() : null) {
            int width = rows == null ? 0 : rows.getMetaData().getColumnCount();
            reserve(4).putInt(width);
            while (rows != null && rows.next()) {
                reserve(1).put((byte) 1);
                for (int i = 1; i <= width; i++) {
                    put(rows.getString(i));
                }
            }
            reserve(1).put((byte) 0);
        }
    }

    /** The rows are the rest of the request. */
    private void load() throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement(readString())) {
            boolean batched = in.get() != 0;
            int width = in.getInt();
            int stored = 0;
            running = insert;
            while (in.hasRemaining()) {
                bind(insert, width);
                if (batched) {
                    insert.addBatch();
                } else {
                    stored += insert.executeUpdate();
                }
            }
            if (batched) {
                for (int count : insert.executeBatch()) {
                    stored += count == Statement.SUCCESS_NO_INFO ? 1 : Math.max(count, 0);
                }
            }
            reserve(4).putInt(stored);
        }
    }

    private String readString() {
        int length = in.getInt();
        int start = in.position();
        in.position(start + length);
        return new String(in.array(), start, length, StandardCharsets.UTF_8);
    }

    private void put(String text) {
        byte[] bytes = text == null ? new byte[0] : text.getBytes(StandardCharsets.UTF_8);
        reserve(4 + bytes.length).putInt(bytes.length).put(bytes);
    }

    /** Returns the answer's buffer, with room for more bytes. */
    private ByteBuffer reserve(int bytes) {
        if (out.remaining() < bytes) {
            out = ByteBuffer.allocate(2 * (out.position() + bytes)).put(out.array(), 0, out.position());
        }
        return out;
    }
}
