-- The five transactions of TPC-C as stored procedures, for MySQL, MariaDB and OceanBase. Clauses are those of
-- revision 5.11.
--
-- The session has autocommit off, so a procedure's first statement begins its transaction. The procedure commits, and
-- then returns what its terminal displays, as one text with | between the values and - for NULL.
--
-- After an error its handler rolls back, and returns a row ahead of the error to say so. It does not once COMMIT has
-- begun, since the outcome is then unknown.
--
-- All transactions lock rows in one order: district, then stock by warehouse and item or else the customer, then the
-- warehouse. Texts are passed as ASCII, whatever the database's character set. A last name then takes on the collation
-- of any column that it is compared with.
-- No GROUP_CONCAT is longer than 1,024 bytes, which group_concat_max_len allows by default.

-- New-Order, clause 2.4.2. The lines come in batches, in the order in which their stock is locked. The lines of a batch
-- have one supplier and different items, so most orders are one batch. The four lists have semicolons between batches,
-- and commas between the lines of a batch: '1,1;7', '20,35;9', '2,3;1' and '5,5;10' are three lines from two suppliers.
CREATE PROCEDURE dbdyno_bmsql_new_order(
    in_warehouse INT, in_district INT, in_customer INT, in_now DATETIME,
    in_suppliers VARCHAR(200) {ascii}, in_items VARCHAR(200) {ascii},
    in_line_numbers VARCHAR(200) {ascii}, in_quantities VARCHAR(200) {ascii}
) SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE line_count INT DEFAULT LENGTH(in_items) - LENGTH(REPLACE(REPLACE(in_items, ',', ''), ';', '')) + 1;
    DECLARE batch_count INT DEFAULT LENGTH(in_items) - LENGTH(REPLACE(in_items, ';', '')) + 1;
    DECLARE batch, line, lines_entered, committing INT DEFAULT 0;
    DECLARE order_id, supplier, item, unused_item INT;
    DECLARE price_factor DECIMAL(12, 8);
    DECLARE amount_sum DECIMAL(12, 2) DEFAULT 0;
    DECLARE order_shown, problem VARCHAR(120) CHARACTER SET utf8mb4;
    DECLARE lines_shown VARCHAR(2000) CHARACTER SET utf8mb4;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION
    BEGIN
        IF NOT committing THEN
            ROLLBACK;
            SELECT 'rolled back';
        END IF;
        RESIGNAL;
    END;

    -- 2.4.2.2: the district's next order number, the two taxes, and the customer's discount, last name and credit.
    UPDATE bmsql_district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = in_warehouse AND d_id = in_district;
    SELECT d_next_o_id - 1, (1 - c_discount) * (1 + w_tax + d_tax),
        CONCAT_WS('|', d_next_o_id - 1, c_last, c_credit, c_discount, w_tax, d_tax)
    INTO order_id, price_factor, order_shown
    FROM bmsql_district, bmsql_warehouse, bmsql_customer
    WHERE d_w_id = in_warehouse AND d_id = in_district AND w_id = in_warehouse
        AND c_w_id = in_warehouse AND c_d_id = in_district AND c_id = in_customer;
    IF order_id IS NULL THEN
        SET problem = CONCAT('bmsql_district has no row for warehouse ', in_warehouse, ', district ', in_district);
        SELECT CONCAT('bmsql_customer has no row for warehouse ', d_w_id, ', district ', d_id,
            ', customer ', in_customer)
        INTO problem FROM bmsql_district WHERE d_w_id = in_warehouse AND d_id = in_district;
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.4.2.2: a row in ORDER, without a carrier, and one in NEW-ORDER.
    INSERT INTO bmsql_oorder (o_w_id, o_d_id, o_id, o_c_id, o_ol_cnt, o_all_local, o_entry_d)
    VALUES (in_warehouse, in_district, order_id, in_customer, line_count,
        CONCAT(REPLACE(in_suppliers, ';', ','), ',') = REPEAT(CONCAT(in_warehouse, ','), line_count), in_now);
    INSERT INTO bmsql_new_order (no_w_id, no_d_id, no_o_id) VALUES (in_warehouse, in_district, order_id);

    -- Each statement does all the lines of a batch (2.3.1).
    WHILE batch < batch_count DO
        SET batch = batch + 1;
        SET supplier = SUBSTRING_INDEX(SUBSTRING_INDEX(SUBSTRING_INDEX(in_suppliers, ';', batch), ';', -1), ',', 1);
        BEGIN
            DECLARE items VARCHAR(120) {ascii}
                DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(in_items, ';', batch), ';', -1);
            DECLARE numbers VARCHAR(50) {ascii}
                DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(in_line_numbers, ';', batch), ';', -1);
            DECLARE quantities VARCHAR(50) {ascii}
                DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(in_quantities, ';', batch), ';', -1);
            -- Past the end of a list, these repeat its last item.
            DECLARE item_1 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 1), ',', -1);
            DECLARE item_2 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 2), ',', -1);
            DECLARE item_3 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 3), ',', -1);
            DECLARE item_4 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 4), ',', -1);
            DECLARE item_5 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 5), ',', -1);
            DECLARE item_6 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 6), ',', -1);
            DECLARE item_7 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 7), ',', -1);
            DECLARE item_8 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 8), ',', -1);
            DECLARE item_9 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 9), ',', -1);
            DECLARE item_10 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 10), ',', -1);
            DECLARE item_11 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 11), ',', -1);
            DECLARE item_12 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 12), ',', -1);
            DECLARE item_13 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 13), ',', -1);
            DECLARE item_14 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 14), ',', -1);
            DECLARE item_15 INT DEFAULT SUBSTRING_INDEX(SUBSTRING_INDEX(items, ',', 15), ',', -1);

            -- 2.4.2.2: each line takes from its supplier's stock, and adds 91 if less than 10 would remain.
            -- FIND_IN_SET gives the place of a row's item in the batch, and so that of its quantity.
            UPDATE bmsql_stock {by primary key} SET
                s_quantity = s_quantity
                    - SUBSTRING_INDEX(SUBSTRING_INDEX(quantities, ',', FIND_IN_SET(s_i_id, items)), ',', -1)
                    + 91 * (s_quantity < 10
                        + SUBSTRING_INDEX(SUBSTRING_INDEX(quantities, ',', FIND_IN_SET(s_i_id, items)), ',', -1)),
                s_ytd = s_ytd + CAST(
                    SUBSTRING_INDEX(SUBSTRING_INDEX(quantities, ',', FIND_IN_SET(s_i_id, items)), ',', -1) AS SIGNED),
                s_order_cnt = s_order_cnt + 1,
                s_remote_cnt = s_remote_cnt + (supplier <> in_warehouse)
            WHERE s_w_id = supplier AND s_i_id IN (item_1, item_2, item_3, item_4, item_5, item_6, item_7, item_8,
                item_9, item_10, item_11, item_12, item_13, item_14, item_15);

            -- 2.4.2.2: it gets a row in ORDER-LINE, with its amount and the stock's text for the district.
            INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_i_id, ol_supply_w_id,
                ol_number, ol_quantity, ol_amount, ol_dist_info)
            SELECT in_warehouse, in_district, order_id, s_i_id, s_w_id,
                SUBSTRING_INDEX(SUBSTRING_INDEX(numbers, ',', FIND_IN_SET(s_i_id, items)), ',', -1),
                SUBSTRING_INDEX(SUBSTRING_INDEX(quantities, ',', FIND_IN_SET(s_i_id, items)), ',', -1),
                i_price * CAST(
                    SUBSTRING_INDEX(SUBSTRING_INDEX(quantities, ',', FIND_IN_SET(s_i_id, items)), ',', -1) AS SIGNED),
                ELT(in_district, s_dist_01, s_dist_02, s_dist_03, s_dist_04, s_dist_05,
                    s_dist_06, s_dist_07, s_dist_08, s_dist_09, s_dist_10)
            FROM bmsql_stock {by primary key} {join in order} bmsql_item ON i_id = s_i_id
            WHERE s_w_id = supplier AND s_i_id IN (item_1, item_2, item_3, item_4, item_5, item_6, item_7, item_8,
                item_9, item_10, item_11, item_12, item_13, item_14, item_15);

            -- 2.4.2.2 and 2.4.3.3: the item's name and price, the stock that is left, and the brand.
            SELECT lines_entered + COUNT(*), amount_sum + COALESCE(SUM(ol_amount), 0),
                CONCAT_WS('|', lines_shown, GROUP_CONCAT(CONCAT_WS('|', ol_number, i_name, s_quantity,
                    IF(INSTR(CAST(i_data AS BINARY), 'ORIGINAL') AND INSTR(CAST(s_data AS BINARY), 'ORIGINAL'),
                        'B', 'G'),
                    i_price, ol_amount) SEPARATOR '|'))
            INTO lines_entered, amount_sum, lines_shown
            FROM bmsql_order_line {by primary key}
                {join in order} bmsql_item ON i_id = ol_i_id
                {join in order} bmsql_stock {by primary key} ON s_w_id = supplier AND s_i_id = ol_i_id
            WHERE ol_w_id = in_warehouse AND ol_d_id = in_district AND ol_o_id = order_id
                AND FIND_IN_SET(ol_number, numbers);
        END;
    END WHILE;

    IF lines_entered = line_count THEN
        -- 2.4.2.2 and 2.4.3.3: the total, and the display.
        SET committing = 1;
        COMMIT;
        SELECT CONCAT_WS('|', order_shown, 0, ROUND(amount_sum * price_factor, 2), lines_shown) AS answer;
    ELSE
        WHILE line < line_count DO
            SET line = line + 1;
            SET supplier = SUBSTRING_INDEX(SUBSTRING_INDEX(REPLACE(in_suppliers, ';', ','), ',', line), ',', -1);
            SET item = SUBSTRING_INDEX(SUBSTRING_INDEX(REPLACE(in_items, ';', ','), ',', line), ',', -1);
            SELECT IF(COUNT(i_id) = 0, LEAST(item, COALESCE(unused_item, item)), unused_item),
                IF(COUNT(i_id) > COUNT(s_i_id),
                    CONCAT('bmsql_stock has no row for warehouse ', supplier, ', item ', item), NULL)
            INTO unused_item, problem
            FROM bmsql_item LEFT JOIN bmsql_stock ON s_w_id = supplier AND s_i_id = item
            WHERE i_id = item;
            IF problem IS NOT NULL THEN
                SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
            END IF;
        END WHILE;

        -- 2.4.2.3 and 2.4.3.4: an unused item rolls the order back, now that all its other lines have been done.
        ROLLBACK;
        SELECT CONCAT_WS('|', order_shown, unused_item, '-') AS answer;
    END IF;
END;

-- Payment, clause 2.5.2. One of in_customer and in_last_name is NULL.
CREATE PROCEDURE dbdyno_bmsql_payment(
    in_warehouse INT, in_district INT, in_amount DECIMAL(12, 2), in_now DATETIME,
    in_customer_warehouse INT, in_customer_district INT, in_customer INT, in_last_name VARCHAR(16) {ascii}
) SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE customer INT DEFAULT in_customer;
    DECLARE committing INT DEFAULT 0;
    DECLARE history_data, problem VARCHAR(120) CHARACTER SET utf8mb4;
    DECLARE answer VARCHAR(1000) CHARACTER SET utf8mb4;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION
    BEGIN
        IF NOT committing THEN
            ROLLBACK;
            SELECT 'rolled back';
        END IF;
        RESIGNAL;
    END;

    -- 2.5.2.2, case 2: the customer at position n/2, rounded up, in the order of first names.
    IF customer IS NULL THEN
        SELECT SUBSTRING_INDEX(SUBSTRING_INDEX(GROUP_CONCAT(c_id ORDER BY c_first), ',', (COUNT(*) + 1) DIV 2), ',', -1)
        INTO customer FROM bmsql_customer
        WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_last = in_last_name;
        IF customer IS NULL THEN
            SET problem = CONCAT('bmsql_customer has no row for warehouse ', in_customer_warehouse,
                ', district ', in_customer_district, ', last name ', in_last_name);
            SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
        END IF;
    END IF;

    -- 2.5.2.2: the district gets the amount.
    UPDATE bmsql_district SET d_ytd = d_ytd + in_amount WHERE d_w_id = in_warehouse AND d_id = in_district;

    -- 2.5.2.2: the customer pays it. With bad credit, the payment is noted in front of the customer's data.
    UPDATE bmsql_customer SET
        c_balance = c_balance - in_amount,
        c_ytd_payment = c_ytd_payment + in_amount,
        c_payment_cnt = c_payment_cnt + 1,
        c_data = IF(c_credit = 'BC',
            LEFT(CONCAT_WS(' ', c_id, c_d_id, c_w_id, in_district, in_warehouse, in_amount, '|', c_data), 500), c_data)
    WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_id = customer;

    -- 2.5.2.2: the warehouse gets it too. Every Payment there waits for this row, so it is locked last.
    UPDATE bmsql_warehouse SET w_ytd = w_ytd + in_amount WHERE w_id = in_warehouse;

    -- 2.5.2.2 and 2.5.3.3: the names and addresses, and the display. It has 200 characters of the customer's data.
    SELECT CONCAT(w_name, '    ', d_name),
        CONCAT_WS('|', w_street_1, w_street_2, w_city, w_state, w_zip, d_street_1, d_street_2, d_city, d_state, d_zip,
            c_id, c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone,
            c_since, c_credit, c_credit_lim, c_discount, c_balance, IF(c_credit = 'BC', LEFT(c_data, 200), '-'))
    INTO history_data, answer
    FROM bmsql_warehouse, bmsql_district, bmsql_customer
    WHERE w_id = in_warehouse AND d_w_id = in_warehouse AND d_id = in_district
        AND c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_id = customer;
    IF answer IS NULL THEN
        SET problem = CONCAT('bmsql_district or bmsql_warehouse has no row for warehouse ', in_warehouse,
            ', district ', in_district);
        SELECT CONCAT('bmsql_customer has no row for warehouse ', in_customer_warehouse,
            ', district ', in_customer_district, ', customer ', customer)
        INTO problem FROM bmsql_warehouse, bmsql_district
        WHERE w_id = in_warehouse AND d_w_id = in_warehouse AND d_id = in_district;
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.5.2.2: a row in HISTORY, with four spaces between the two names.
    INSERT INTO bmsql_history (h_c_id, h_c_d_id, h_c_w_id, h_d_id, h_w_id, h_date, h_amount, h_data)
    VALUES (customer, in_customer_district, in_customer_warehouse, in_district, in_warehouse, in_now, in_amount,
        history_data);

    SET committing = 1;
    COMMIT;
    SELECT answer;
END;

-- Order-Status, clause 2.6.2. One of in_customer and in_last_name is NULL.
-- It writes nothing, so no outcome is unknown, and it needs no handler.
CREATE PROCEDURE dbdyno_bmsql_order_status(
    in_warehouse INT, in_district INT, in_customer INT, in_last_name VARCHAR(16) {ascii}
) READS SQL DATA SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE customer INT DEFAULT in_customer;
    DECLARE order_id INT;
    DECLARE customer_shown, order_shown, problem VARCHAR(120) CHARACTER SET utf8mb4;
    DECLARE lines_shown VARCHAR(2000) CHARACTER SET utf8mb4;

    -- 2.6.2.2, case 2: the customer at position n/2, rounded up, in the order of first names.
    IF customer IS NULL THEN
        SELECT SUBSTRING_INDEX(SUBSTRING_INDEX(GROUP_CONCAT(c_id ORDER BY c_first), ',', (COUNT(*) + 1) DIV 2), ',', -1)
        INTO customer FROM bmsql_customer
        WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_last = in_last_name;
        IF customer IS NULL THEN
            SET problem = CONCAT('bmsql_customer has no row for warehouse ', in_warehouse,
                ', district ', in_district, ', last name ', in_last_name);
            SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
        END IF;
    END IF;

    -- 2.6.2.2: the customer's balance and names.
    SELECT CONCAT_WS('|', c_id, c_balance, c_first, c_middle, c_last) INTO customer_shown
    FROM bmsql_customer
    WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_id = customer;
    IF customer_shown IS NULL THEN
        SET problem = CONCAT('bmsql_customer has no row for warehouse ', in_warehouse,
            ', district ', in_district, ', customer ', customer);
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.6.2.2: the customer's last order.
    SELECT o_id, CONCAT_WS('|', o_id, o_entry_d, COALESCE(o_carrier_id, '-')) INTO order_id, order_shown
    FROM bmsql_oorder
    WHERE o_w_id = in_warehouse AND o_d_id = in_district AND o_c_id = customer
    ORDER BY o_id DESC LIMIT 1;
    IF order_id IS NULL THEN
        SET problem = CONCAT('bmsql_oorder has no row for warehouse ', in_warehouse,
            ', district ', in_district, ', customer ', customer);
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.6.2.2: all its lines.
    SELECT GROUP_CONCAT(
        CONCAT_WS('|', ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, COALESCE(CAST(ol_delivery_d AS CHAR), '-'))
        ORDER BY ol_number SEPARATOR '|')
    INTO lines_shown FROM bmsql_order_line {by primary key}
    WHERE ol_w_id = in_warehouse AND ol_d_id = in_district AND ol_o_id = order_id;
    IF lines_shown IS NULL THEN
        SET problem = CONCAT('bmsql_order_line has no row for warehouse ', in_warehouse,
            ', district ', in_district, ', order ', order_id);
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.6.3.3: the display.
    COMMIT;
    SELECT CONCAT_WS('|', customer_shown, order_shown, lines_shown) AS answer;
END;

-- Delivery, clause 2.7.4, as one transaction.
CREATE PROCEDURE dbdyno_bmsql_delivery(
    in_warehouse INT, in_carrier INT, in_now DATETIME
) SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE district, committing INT DEFAULT 0;
    DECLARE order_id, ordered_by, customer INT;
    DECLARE amount DECIMAL(12, 2);
    DECLARE answer, problem VARCHAR(120) CHARACTER SET utf8mb4;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION
    BEGIN
        IF NOT committing THEN
            ROLLBACK;
            SELECT 'rolled back';
        END IF;
        RESIGNAL;
    END;

    WHILE district < 10 DO
        SET district = district + 1;
        SET order_id = NULL;

        -- 2.7.4.2: the district's oldest new order. A district that has none is skipped.
        SELECT no_o_id INTO order_id FROM bmsql_new_order
        WHERE no_w_id = in_warehouse AND no_d_id = district
        ORDER BY no_o_id LIMIT 1 FOR UPDATE;

        IF order_id IS NOT NULL THEN
            -- 2.7.4.2: the order is no longer new. It gets the carrier, and its lines get the date.
            DELETE FROM bmsql_new_order WHERE no_w_id = in_warehouse AND no_d_id = district AND no_o_id = order_id;
            UPDATE bmsql_oorder SET o_carrier_id = in_carrier
            WHERE o_w_id = in_warehouse AND o_d_id = district AND o_id = order_id;
            UPDATE bmsql_order_line {by primary key} SET ol_delivery_d = in_now
            WHERE ol_w_id = in_warehouse AND ol_d_id = district AND ol_o_id = order_id;

            -- 2.7.4.2: its customer owes the sum of their amounts.
            SELECT MIN(o_c_id), MIN(c_id), SUM(ol_amount) INTO ordered_by, customer, amount
            FROM bmsql_oorder
                LEFT JOIN bmsql_customer ON c_w_id = in_warehouse AND c_d_id = district AND c_id = o_c_id
                LEFT JOIN bmsql_order_line {by primary key}
                    ON ol_w_id = in_warehouse AND ol_d_id = district AND ol_o_id = order_id
            WHERE o_w_id = in_warehouse AND o_d_id = district AND o_id = order_id;
            IF customer IS NULL OR amount IS NULL THEN
                SET problem = CONCAT(
                    CASE WHEN ordered_by IS NULL THEN 'bmsql_oorder' WHEN amount IS NULL THEN 'bmsql_order_line'
                        ELSE 'bmsql_customer' END,
                    ' has no row for warehouse ', in_warehouse, ', district ', district,
                    IF(amount IS NULL, ', order ', ', the customer of order '), order_id);
                SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
            END IF;
            UPDATE bmsql_customer SET c_balance = c_balance + amount, c_delivery_cnt = c_delivery_cnt + 1
            WHERE c_w_id = in_warehouse AND c_d_id = district AND c_id = customer;
        END IF;

        -- 2.7.2.2: the order that was delivered in each district, for the result file.
        SET answer = CONCAT_WS('|', answer, COALESCE(order_id, '-'));
    END WHILE;

    SET committing = 1;
    COMMIT;
    SELECT answer;
END;

-- Stock-Level, clause 2.8.2. It writes nothing, so no outcome is unknown, and it needs no handler.
CREATE PROCEDURE dbdyno_bmsql_stock_level(
    in_warehouse INT, in_district INT, in_threshold INT
) READS SQL DATA SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE next_order INT;
    DECLARE answer, problem VARCHAR(120) CHARACTER SET utf8mb4;

    -- 2.8.2.2: the district's next order number.
    SELECT d_next_o_id INTO next_order FROM bmsql_district WHERE d_w_id = in_warehouse AND d_id = in_district;
    IF next_order IS NULL THEN
        SET problem = CONCAT('bmsql_district has no row for warehouse ', in_warehouse, ', district ', in_district);
        SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
    END IF;

    -- 2.8.2.2: the distinct items of its last 20 orders whose stock is below the threshold.
    SELECT COUNT(DISTINCT s_i_id) INTO answer
    FROM bmsql_order_line {by primary key}
        {join in order} bmsql_stock {by primary key} ON s_w_id = ol_w_id AND s_i_id = ol_i_id
    WHERE ol_w_id = in_warehouse AND ol_d_id = in_district AND ol_o_id >= next_order - 20 AND ol_o_id < next_order
        AND s_quantity < in_threshold;

    -- 2.8.3.3: the display.
    COMMIT;
    SELECT answer;
END;
