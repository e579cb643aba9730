-- The five transactions of TPC-C as stored procedures, for MySQL, MariaDB and OceanBase. Clauses are those of revision
-- 5.11.
--
-- The session has autocommit off, so a procedure's first statement begins its transaction. The procedure commits, and then
-- returns what its terminal displays, as one text with | between the values and - for NULL.
--
-- After an error its handler rolls back, and returns a row ahead of the error to say so. It does not once COMMIT has
-- begun, since the outcome is then unknown.
--
-- All transactions lock rows in one order: district, then stock by warehouse and item or else the customer, then the
-- warehouse. A last name is passed as ASCII, which takes on the collation of any column that it is compared with.

-- New-Order, clause 2.4.2. The first three lists have a number for each line of the order, with commas between them.
-- in_sequence has the numbers of the lines, in the order in which their stock is locked. It leaves out a line that
-- has the item and the supplier of an earlier one. Such lines are in in_repeats, which is NULL if there is none.
CREATE PROCEDURE dbdyno_bmsql_new_order(
    in_warehouse INT, in_district INT, in_customer INT, in_now DATETIME,
    in_items VARCHAR(200), in_suppliers VARCHAR(200), in_quantities VARCHAR(200),
    in_sequence VARCHAR(200), in_repeats VARCHAR(200)
) SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE line_count INT DEFAULT LENGTH(in_items) - LENGTH(REPLACE(in_items, ',', '')) + 1;
    DECLARE all_lines VARCHAR(200) DEFAULT CONCAT_WS(',', in_sequence, in_repeats);
    DECLARE lines_done, unused_item, committing INT DEFAULT 0;
    DECLARE order_id, line, item, supplier, quantity INT;
    DECLARE discount, warehouse_tax, district_tax DECIMAL(8, 4);
    DECLARE amount, amount_sum DECIMAL(12, 2) DEFAULT 0;
    DECLARE district_info, order_shown, line_shown, problem VARCHAR(120) CHARACTER SET utf8mb4;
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
    SELECT d_next_o_id - 1, c_discount, w_tax, d_tax,
        CONCAT_WS('|', d_next_o_id - 1, c_last, c_credit, c_discount, w_tax, d_tax)
    INTO order_id, discount, warehouse_tax, district_tax, order_shown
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
        CONCAT(in_suppliers, ',') = REPEAT(CONCAT(in_warehouse, ','), line_count), in_now);
    INSERT INTO bmsql_new_order (no_w_id, no_d_id, no_o_id) VALUES (in_warehouse, in_district, order_id);

    -- 2.4.2.2: each line takes from its supplier's stock, reads its item, and gets a row in ORDER-LINE.
    WHILE lines_done < line_count DO
        SET lines_done = lines_done + 1;
        SET line = SUBSTRING_INDEX(SUBSTRING_INDEX(all_lines, ',', lines_done), ',', -1);
        SET item = SUBSTRING_INDEX(SUBSTRING_INDEX(in_items, ',', line), ',', -1);
        SET supplier = SUBSTRING_INDEX(SUBSTRING_INDEX(in_suppliers, ',', line), ',', -1);
        SET quantity = SUBSTRING_INDEX(SUBSTRING_INDEX(in_quantities, ',', line), ',', -1);
        SET amount = NULL;

        UPDATE bmsql_stock SET
            s_quantity = s_quantity - quantity + IF(s_quantity - quantity < 10, 91, 0),
            s_ytd = s_ytd + quantity,
            s_order_cnt = s_order_cnt + 1,
            s_remote_cnt = s_remote_cnt + (supplier <> in_warehouse)
        WHERE s_w_id = supplier AND s_i_id = item;
        SELECT quantity * i_price,
            ELT(in_district, s_dist_01, s_dist_02, s_dist_03, s_dist_04, s_dist_05,
                s_dist_06, s_dist_07, s_dist_08, s_dist_09, s_dist_10),
            CONCAT_WS('|', line, i_name, s_quantity,
                IF(INSTR(CAST(i_data AS BINARY), 'ORIGINAL') AND INSTR(CAST(s_data AS BINARY), 'ORIGINAL'), 'B', 'G'),
                i_price, quantity * i_price)
        INTO amount, district_info, line_shown
        FROM bmsql_item, bmsql_stock
        WHERE i_id = item AND s_w_id = supplier AND s_i_id = item;

        IF amount IS NOT NULL THEN
            INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_number,
                ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_dist_info)
            VALUES (in_warehouse, in_district, order_id, line, item, supplier, quantity, amount, district_info);
            SET amount_sum = amount_sum + amount;
            SET lines_shown = CONCAT_WS('|', lines_shown, line_shown);
        ELSE
            SELECT CONCAT('bmsql_stock has no row for warehouse ', supplier, ', item ', item) INTO problem
            FROM bmsql_item WHERE i_id = item;
            IF problem IS NOT NULL THEN
                SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = problem;
            END IF;
            SET unused_item = IF(unused_item = 0, item, LEAST(unused_item, item));
        END IF;
    END WHILE;

    IF unused_item = 0 THEN
        -- 2.4.2.2 and 2.4.3.3: the total, and the display.
        SET committing = 1;
        COMMIT;
        SELECT CONCAT_WS('|', order_shown, unused_item,
            ROUND(amount_sum * (1 - discount) * (1 + warehouse_tax + district_tax), 2), lines_shown) AS answer;
    ELSE
        -- 2.4.2.3 and 2.4.3.4: an unused item rolls the order back, now that all its other lines have been done.
        ROLLBACK;
        SELECT CONCAT_WS('|', order_shown, unused_item, '-') AS answer;
    END IF;
END;

-- Payment, clause 2.5.2. One of in_customer and in_last_name is NULL.
CREATE PROCEDURE dbdyno_bmsql_payment(
    in_warehouse INT, in_district INT, in_amount DECIMAL(12, 2), in_now DATETIME,
    in_customer_warehouse INT, in_customer_district INT, in_customer INT, in_last_name VARCHAR(16) CHARACTER SET ascii
) SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE customer INT DEFAULT in_customer;
    DECLARE skipped, committing INT DEFAULT 0;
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
        SELECT (COUNT(*) - 1) DIV 2 INTO skipped FROM bmsql_customer
        WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_last = in_last_name;
        SELECT c_id INTO customer FROM bmsql_customer
        WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_last = in_last_name
        ORDER BY c_first LIMIT skipped, 1;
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
    in_warehouse INT, in_district INT, in_customer INT, in_last_name VARCHAR(16) CHARACTER SET ascii
) READS SQL DATA SQL SECURITY INVOKER COMMENT '{label}'
BEGIN
    DECLARE customer INT DEFAULT in_customer;
    DECLARE skipped, order_id INT;
    DECLARE customer_shown, order_shown, line_shown, problem VARCHAR(120) CHARACTER SET utf8mb4;
    DECLARE lines_shown VARCHAR(2000) CHARACTER SET utf8mb4;

    -- 2.6.2.2, case 2: the customer at position n/2, rounded up, in the order of first names.
    IF customer IS NULL THEN
        SELECT (COUNT(*) - 1) DIV 2 INTO skipped FROM bmsql_customer
        WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_last = in_last_name;
        SELECT c_id INTO customer FROM bmsql_customer
        WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_last = in_last_name
        ORDER BY c_first LIMIT skipped, 1;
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

    -- 2.6.2.2: all its lines. GROUP_CONCAT would cut them off at a length that the server's settings decide.
    BEGIN
        DECLARE order_lines CURSOR FOR
            SELECT CONCAT_WS('|', ol_i_id, ol_supply_w_id, ol_quantity, ol_amount,
                COALESCE(CAST(ol_delivery_d AS CHAR), '-'))
            FROM bmsql_order_line
            WHERE ol_w_id = in_warehouse AND ol_d_id = in_district AND ol_o_id = order_id
            ORDER BY ol_number;
        DECLARE CONTINUE HANDLER FOR NOT FOUND SET line_shown = NULL;
        OPEN order_lines;
        FETCH order_lines INTO line_shown;
        WHILE line_shown IS NOT NULL DO
            SET lines_shown = CONCAT_WS('|', lines_shown, line_shown);
            FETCH order_lines INTO line_shown;
        END WHILE;
        CLOSE order_lines;
    END;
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
