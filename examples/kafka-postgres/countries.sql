CREATE TABLE countries (code text PRIMARY KEY, country text NOT NULL);
INSERT INTO countries VALUES ('DE', 'Germany'), ('FR', 'France'), ('JP', 'Japan');
