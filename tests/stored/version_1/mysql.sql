
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!50503 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;
DROP TABLE IF EXISTS `alerts`;
/*!50001 DROP VIEW IF EXISTS `alerts`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `alerts` AS SELECT 
 1 AS `dataset`,
 1 AS `at`,
 1 AS `rule`,
 1 AS `scope`,
 1 AS `state`,
 1 AS `hits`,
 1 AS `errors`,
 1 AS `duration`,
 1 AS `peak`,
 1 AS `top_sections`,
 1 AS `top_clients`,
 1 AS `top_networks`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `clients`;
/*!50001 DROP VIEW IF EXISTS `clients`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `clients` AS SELECT 
 1 AS `dataset`,
 1 AS `client`,
 1 AS `network`,
 1 AS `hits`,
 1 AS `bytes`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `input_ranges`;
/*!50001 DROP VIEW IF EXISTS `input_ranges`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `input_ranges` AS SELECT 
 1 AS `dataset`,
 1 AS `source`,
 1 AS `first`,
 1 AS `last`,
 1 AS `set`,
 1 AS `family`,
 1 AS `first_key`,
 1 AS `last_key`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `log_records`;
/*!50001 DROP VIEW IF EXISTS `log_records`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `log_records` AS SELECT 
 1 AS `dataset`,
 1 AS `time`,
 1 AS `source`,
 1 AS `line`,
 1 AS `record`,
 1 AS `sequence`,
 1 AS `nanosecond`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `networks`;
/*!50001 DROP VIEW IF EXISTS `networks`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `networks` AS SELECT 
 1 AS `dataset`,
 1 AS `start`,
 1 AS `network`,
 1 AS `hits`,
 1 AS `bytes`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `ranges`;
/*!50001 DROP VIEW IF EXISTS `ranges`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `ranges` AS SELECT 
 1 AS `dataset`,
 1 AS `first`,
 1 AS `last`,
 1 AS `label`,
 1 AS `set`,
 1 AS `family`,
 1 AS `first_key`,
 1 AS `last_key`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `reports`;
/*!50001 DROP VIEW IF EXISTS `reports`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `reports` AS SELECT 
 1 AS `dataset`,
 1 AS `start`,
 1 AS `section`,
 1 AS `method`,
 1 AS `status`,
 1 AS `hits`,
 1 AS `bytes`,
 1 AS `late`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `runs`;
/*!50001 DROP VIEW IF EXISTS `runs`*/;
SET @saved_cs_client     = @@character_set_client;
/*!50503 SET character_set_client = utf8mb4 */;
/*!50001 CREATE VIEW `runs` AS SELECT 
 1 AS `dataset`,
 1 AS `job`,
 1 AS `state`,
 1 AS `command`,
 1 AS `inputs`,
 1 AS `counts`,
 1 AS `contents`,
 1 AS `started`,
 1 AS `finished`,
 1 AS `duration`*/;
SET character_set_client = @saved_cs_client;
DROP TABLE IF EXISTS `seamline_alerts`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_alerts` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `at` datetime NOT NULL,
  `rule` longtext COLLATE utf8mb4_0900_bin,
  `scope` longtext COLLATE utf8mb4_0900_bin,
  `state` longtext COLLATE utf8mb4_0900_bin,
  `hits` bigint DEFAULT NULL,
  `errors` bigint DEFAULT NULL,
  `duration` bigint DEFAULT NULL,
  `peak` bigint DEFAULT NULL,
  `top_sections` longtext COLLATE utf8mb4_0900_bin,
  `top_clients` longtext COLLATE utf8mb4_0900_bin,
  `top_networks` longtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`run`,`at`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_alerts` VALUES (4,0,0,0,'2024-03-01 09:03:01','traffic','','firing',10,3,NULL,NULL,'/api (6), /API (3), /shop (1)','192.0.2.7 (6), 2001:db8::7 (3), 203.0.113.9 (1)','head-office (6), campus (3)');
INSERT INTO `seamline_alerts` VALUES (4,0,0,1,'2024-03-01 09:10:03','traffic','','resolved',9,3,422,12,NULL,NULL,NULL);
INSERT INTO `seamline_alerts` VALUES (5,5,0,0,'2024-03-01 10:03:01','traffic','','firing',10,3,NULL,NULL,'/api (6), /shop (4)','192.0.2.7 (6), 2001:db8::7 (3), 203.0.113.9 (1)','head-office (6), campus (3)');
DROP TABLE IF EXISTS `seamline_clients`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_clients` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `client` longtext COLLATE utf8mb4_0900_bin,
  `network` longtext COLLATE utf8mb4_0900_bin,
  `hits` bigint DEFAULT NULL,
  `bytes` bigint DEFAULT NULL,
  PRIMARY KEY (`run`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_clients` VALUES (4,0,0,0,'192.0.2.7','head-office',9,909);
INSERT INTO `seamline_clients` VALUES (4,0,0,1,'2001:db8::7','campus',3,303);
INSERT INTO `seamline_clients` VALUES (4,0,0,2,'203.0.113.9','',3,303);
INSERT INTO `seamline_clients` VALUES (5,4,0,0,'192.0.2.7','head-office',6,606);
INSERT INTO `seamline_clients` VALUES (5,4,0,1,'2001:db8::7','campus',3,303);
INSERT INTO `seamline_clients` VALUES (5,4,0,2,'203.0.113.9','',3,303);
DROP TABLE IF EXISTS `seamline_input_ranges`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_input_ranges` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `source` longtext COLLATE utf8mb4_0900_bin,
  `first` varchar(45) COLLATE utf8mb4_0900_bin NOT NULL,
  `last` varchar(45) COLLATE utf8mb4_0900_bin NOT NULL,
  `set` longtext COLLATE utf8mb4_0900_bin,
  `family` tinyint NOT NULL,
  PRIMARY KEY (`run`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_input_ranges` VALUES (1,0,0,0,'offices.csv','192.0.2.0','192.0.2.255',NULL,4);
INSERT INTO `seamline_input_ranges` VALUES (1,0,0,1,'offices.csv','192.0.2.128','192.0.2.191',NULL,4);
INSERT INTO `seamline_input_ranges` VALUES (1,0,1,0,'offices.csv','2001:db8::','2001:db8:ffff:ffff:ffff:ffff:ffff:ffff',NULL,6);
INSERT INTO `seamline_input_ranges` VALUES (1,0,1,1,'offices.csv','2001:db8:1::','2001:db8:1:ffff:ffff:ffff:ffff:ffff',NULL,6);
INSERT INTO `seamline_input_ranges` VALUES (2,0,0,0,'pools.csv','10.0.0.0','10.0.0.99','red',4);
INSERT INTO `seamline_input_ranges` VALUES (2,0,0,1,'pools.csv','10.0.0.50','10.0.0.255','red',4);
INSERT INTO `seamline_input_ranges` VALUES (2,0,0,2,'pools.csv','10.0.0.0','10.0.0.9','blue',4);
INSERT INTO `seamline_input_ranges` VALUES (2,0,1,0,'pools.csv','2001:db8::','2001:db8::ffff','blue',6);
INSERT INTO `seamline_input_ranges` VALUES (2,0,1,1,'pools.csv','2001:db8::100','2001:db8::1ff','blue',6);
DROP TABLE IF EXISTS `seamline_leases`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_leases` (
  `run` int unsigned NOT NULL,
  `owner` text COLLATE utf8mb4_0900_bin NOT NULL,
  `renewed` bigint NOT NULL,
  PRIMARY KEY (`run`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

DROP TABLE IF EXISTS `seamline_log_records`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_log_records` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `time` datetime(6) NOT NULL,
  `nanosecond` int NOT NULL,
  `source` longtext COLLATE utf8mb4_0900_bin,
  `line` bigint DEFAULT NULL,
  `record` longtext COLLATE utf8mb4_0900_bin,
  `sequence` bigint DEFAULT NULL,
  PRIMARY KEY (`run`,`time`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_log_records` VALUES (3,0,0,0,'2024-03-01 10:00:00.123456',123456789,'app.log',1,'2024-03-01T10:00:00.123456789Z INFO started',1);
INSERT INTO `seamline_log_records` VALUES (3,0,0,1,'2024-03-01 10:00:01.000000',0,'db.log',1,'2024-03-01T12:00:01+02:00 ready',2);
INSERT INTO `seamline_log_records` VALUES (3,0,0,2,'2024-03-01 10:00:02.500000',500000000,'app.log',2,'2024-03-01T10:00:02.5Z ERROR can\'t open \"C:\\data\" 💥\nTraceback (most recent call last):\n	OSError: 100% full',3);
INSERT INTO `seamline_log_records` VALUES (3,0,0,3,'2024-03-01 10:00:03.000000',0,'db.log',2,'2024-03-01T12:00:03+02:00 slow query: SELECT \'é\'',4);
INSERT INTO `seamline_log_records` VALUES (3,0,0,4,'2024-03-01 10:00:04.000000',0,'app.log',5,'2024-03-01T10:00:04Z INFO stopped',5);
DROP TABLE IF EXISTS `seamline_networks`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_networks` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `start` datetime NOT NULL,
  `network` longtext COLLATE utf8mb4_0900_bin,
  `hits` bigint DEFAULT NULL,
  `bytes` bigint DEFAULT NULL,
  PRIMARY KEY (`run`,`start`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_networks` VALUES (4,0,0,0,'2024-03-01 09:00:00','',3,303);
INSERT INTO `seamline_networks` VALUES (4,0,0,1,'2024-03-01 09:00:00','campus',3,303);
INSERT INTO `seamline_networks` VALUES (4,0,0,2,'2024-03-01 09:00:00','head-office',6,606);
INSERT INTO `seamline_networks` VALUES (4,0,0,3,'2024-03-01 09:20:00','head-office',3,303);
INSERT INTO `seamline_networks` VALUES (5,3,0,0,'2024-03-01 10:00:00','',3,303);
INSERT INTO `seamline_networks` VALUES (5,3,0,1,'2024-03-01 10:00:00','campus',3,303);
INSERT INTO `seamline_networks` VALUES (5,3,0,2,'2024-03-01 10:00:00','head-office',6,606);
DROP TABLE IF EXISTS `seamline_ranges`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_ranges` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `first` varchar(45) COLLATE utf8mb4_0900_bin NOT NULL,
  `last` varchar(45) COLLATE utf8mb4_0900_bin NOT NULL,
  `label` longtext COLLATE utf8mb4_0900_bin,
  `set` longtext COLLATE utf8mb4_0900_bin,
  `family` tinyint NOT NULL,
  `first_key` varbinary(16) GENERATED ALWAYS AS (inet6_aton(`first`)) STORED NOT NULL,
  PRIMARY KEY (`run`,`family`,`first_key`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,0,0,0,'192.0.2.0','192.0.2.127','head-office',NULL,4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,0,0,1,'192.0.2.128','192.0.2.191','Zürich\'s lab 🧪',NULL,4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,0,0,2,'192.0.2.192','192.0.2.255','head-office',NULL,4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,1,0,0,'2001:db8::','2001:db8:0:ffff:ffff:ffff:ffff:ffff','campus',NULL,6);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,1,0,1,'2001:db8:1::','2001:db8:1:ffff:ffff:ffff:ffff:ffff','Campus',NULL,6);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (1,1,0,2,'2001:db8:2::','2001:db8:ffff:ffff:ffff:ffff:ffff:ffff','campus',NULL,6);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (2,0,0,0,'10.0.0.0','10.0.0.9',NULL,'blue',4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (2,0,0,3,'10.0.0.0','10.0.0.49',NULL,'red',4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (2,0,0,4,'10.0.0.100','10.0.0.255',NULL,'red',4);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (2,0,0,1,'2001:db8::','2001:db8::ff',NULL,'blue',6);
INSERT INTO `seamline_ranges` (`run`, `part`, `place`, `position`, `first`, `last`, `label`, `set`, `family`) VALUES (2,0,0,2,'2001:db8::200','2001:db8::ffff',NULL,'blue',6);
DROP TABLE IF EXISTS `seamline_reports`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_reports` (
  `run` int unsigned NOT NULL,
  `part` bigint NOT NULL,
  `place` int NOT NULL,
  `position` int NOT NULL,
  `start` datetime NOT NULL,
  `section` longtext COLLATE utf8mb4_0900_bin,
  `method` longtext COLLATE utf8mb4_0900_bin,
  `status` bigint DEFAULT NULL,
  `hits` bigint DEFAULT NULL,
  `bytes` bigint DEFAULT NULL,
  `late` tinyint(1) NOT NULL DEFAULT '0',
  PRIMARY KEY (`run`,`start`,`part`,`place`,`position`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_reports` VALUES (4,0,0,0,'2024-03-01 09:00:00','/API','POST',503,3,303,0);
INSERT INTO `seamline_reports` VALUES (4,0,0,1,'2024-03-01 09:00:00','/api','GET',200,6,606,0);
INSERT INTO `seamline_reports` VALUES (4,0,0,2,'2024-03-01 09:00:00','/shop','GET',404,3,303,0);
INSERT INTO `seamline_reports` VALUES (4,0,0,3,'2024-03-01 09:20:00','/api','GET',200,3,303,0);
INSERT INTO `seamline_reports` VALUES (5,2,0,0,'2024-03-01 10:00:00','/api','GET',200,3,303,0);
INSERT INTO `seamline_reports` VALUES (5,2,0,1,'2024-03-01 10:00:00','/api','POST',503,3,303,0);
INSERT INTO `seamline_reports` VALUES (5,2,0,2,'2024-03-01 10:00:00','/shop','GET',200,3,303,0);
INSERT INTO `seamline_reports` VALUES (5,2,0,3,'2024-03-01 10:00:00','/shop','GET',404,3,303,0);
DROP TABLE IF EXISTS `seamline_runs`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_runs` (
  `id` int unsigned NOT NULL AUTO_INCREMENT,
  `token` char(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `job` varchar(16) COLLATE utf8mb4_0900_bin NOT NULL,
  `dataset` varchar(200) COLLATE utf8mb4_0900_bin NOT NULL,
  `state` enum('loading','published','live','discarded') COLLATE utf8mb4_0900_bin NOT NULL,
  `is_current` tinyint(1) GENERATED ALWAYS AS (if((`state` = _utf8mb4'published'),1,NULL)) STORED,
  `command` longtext COLLATE utf8mb4_0900_bin NOT NULL,
  `inputs` json NOT NULL,
  `counts` json DEFAULT NULL,
  `contents` json DEFAULT NULL,
  `started` datetime(6) NOT NULL,
  `finished` datetime(6) DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `token` (`token`),
  UNIQUE KEY `one_published` (`job`,`dataset`,`is_current`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_runs` (`id`, `token`, `job`, `dataset`, `state`, `command`, `inputs`, `counts`, `contents`, `started`, `finished`) VALUES (1,'cbdec568f37e4731a0ef1ff222d66549','ranges','offices','published','seamline ranges flatten offices.csv --label name --dataset offices --to mysql://user@127.0.0.1:36603/seamline --to elasticsearch://127.0.0.1:41079/seamline','[\"offices.csv\"]','{\"ranges\": 4, \"rejected\": 0}','{\"ranges\": {\"rows\": 6, \"columns\": [\"first\", \"last\", \"label\"]}, \"input_ranges\": {\"rows\": 4, \"columns\": [\"source\", \"first\", \"last\"]}}','2027-01-04 22:41:52.456334','2027-01-04 22:41:58.859603');
INSERT INTO `seamline_runs` (`id`, `token`, `job`, `dataset`, `state`, `command`, `inputs`, `counts`, `contents`, `started`, `finished`) VALUES (2,'cf3632d9bb6c4080948a30603ba78046','ranges','pools','published','seamline ranges exclusive pools.csv --set pool --dataset pools --to mysql://user@127.0.0.1:36603/seamline --to elasticsearch://127.0.0.1:41079/seamline','[\"pools.csv\"]','{\"ranges\": 5, \"rejected\": 0}','{\"ranges\": {\"rows\": 5, \"columns\": [\"first\", \"last\", \"set\"]}, \"input_ranges\": {\"rows\": 5, \"columns\": [\"source\", \"first\", \"last\", \"set\"]}}','2027-01-04 22:41:59.984819','2027-01-04 22:42:00.816903');
INSERT INTO `seamline_runs` (`id`, `token`, `job`, `dataset`, `state`, `command`, `inputs`, `counts`, `contents`, `started`, `finished`) VALUES (3,'ca67354afec34e44b931c707bf1c2675','merge','incident','published','seamline merge app.log db.log --dataset incident --to mysql://user@127.0.0.1:36603/seamline --to elasticsearch://127.0.0.1:41079/seamline','[\"app.log\", \"db.log\"]','{\"files\": 2, \"records\": 5}','{\"log_records\": {\"rows\": 5, \"columns\": [\"time\", \"source\", \"line\", \"record\", \"sequence\"]}}','2027-01-04 22:42:01.461038','2027-01-04 22:42:06.805836');
INSERT INTO `seamline_runs` (`id`, `token`, `job`, `dataset`, `state`, `command`, `inputs`, `counts`, `contents`, `started`, `finished`) VALUES (4,'f6f05c6dfe94498884d509cae510b739','traffic','morning','published','seamline traffic access.log --networks offices.csv --interval 300 --window 600 --threshold 0.015 --dataset morning --to mysql://user@127.0.0.1:36603/seamline --to elasticsearch://127.0.0.1:41079/seamline','[\"access.log\", \"offices.csv\"]','{\"read\": 15, \"listed\": 0, \"counted\": 15, \"skipped\": 0, \"excluded\": 0, \"rejected\": 0, \"out_of_time\": 0}','{\"alerts\": {\"rows\": 2, \"columns\": [\"at\", \"rule\", \"scope\", \"state\", \"hits\", \"errors\", \"duration\", \"peak\", \"top_sections\", \"top_clients\", \"top_networks\"]}, \"clients\": {\"rows\": 3, \"columns\": [\"client\", \"network\", \"hits\", \"bytes\"]}, \"reports\": {\"rows\": 4, \"columns\": [\"start\", \"section\", \"method\", \"status\", \"hits\", \"bytes\"]}, \"networks\": {\"rows\": 4, \"columns\": [\"start\", \"network\", \"hits\", \"bytes\"]}}','2027-01-04 22:42:07.990816','2027-01-04 22:42:16.479240');
INSERT INTO `seamline_runs` (`id`, `token`, `job`, `dataset`, `state`, `command`, `inputs`, `counts`, `contents`, `started`, `finished`) VALUES (5,'c268fb32c243463ab587a2f3be2af03c','traffic','stream','live','seamline monitor --follow followed.log --from-start --state monitor.state --networks offices.csv --interval 300 --window 600 --threshold 0.015 --per section=0.02 --lateness 90 --dataset stream --to mysql://user@127.0.0.1:36603/seamline --to elasticsearch://127.0.0.1:41079/seamline','[\"followed.log\"]',NULL,NULL,'2027-01-04 22:42:17.642156',NULL);
DROP TABLE IF EXISTS `seamline_schema`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `seamline_schema` (
  `version` int NOT NULL,
  `applied` datetime NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `seamline_schema` VALUES (1,'2027-01-04 22:41:53');
/*!50001 DROP VIEW IF EXISTS `alerts`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `alerts` AS select `r`.`dataset` AS `dataset`,`t`.`at` AS `at`,`t`.`rule` AS `rule`,`t`.`scope` AS `scope`,`t`.`state` AS `state`,`t`.`hits` AS `hits`,`t`.`errors` AS `errors`,`t`.`duration` AS `duration`,`t`.`peak` AS `peak`,`t`.`top_sections` AS `top_sections`,`t`.`top_clients` AS `top_clients`,`t`.`top_networks` AS `top_networks` from (`seamline_runs` `r` join `seamline_alerts` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'traffic') and (`r`.`state` in ('published','live'))) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `clients`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `clients` AS select `r`.`dataset` AS `dataset`,`t`.`client` AS `client`,`t`.`network` AS `network`,sum(`t`.`hits`) AS `hits`,sum(`t`.`bytes`) AS `bytes` from (`seamline_runs` `r` join `seamline_clients` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'traffic') and (`r`.`state` in ('published','live'))) group by `r`.`dataset`,`t`.`client`,`t`.`network` */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `input_ranges`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `input_ranges` AS select `r`.`dataset` AS `dataset`,`t`.`source` AS `source`,`t`.`first` AS `first`,`t`.`last` AS `last`,`t`.`set` AS `set`,`t`.`family` AS `family`,inet6_aton(`t`.`first`) AS `first_key`,inet6_aton(`t`.`last`) AS `last_key` from (`seamline_runs` `r` join `seamline_input_ranges` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'ranges') and (`r`.`is_current` = 1)) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `log_records`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `log_records` AS select `r`.`dataset` AS `dataset`,`t`.`time` AS `time`,`t`.`source` AS `source`,`t`.`line` AS `line`,`t`.`record` AS `record`,`t`.`sequence` AS `sequence`,`t`.`nanosecond` AS `nanosecond` from (`seamline_runs` `r` join `seamline_log_records` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'merge') and (`r`.`is_current` = 1)) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `networks`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `networks` AS select `r`.`dataset` AS `dataset`,`t`.`start` AS `start`,`t`.`network` AS `network`,`t`.`hits` AS `hits`,`t`.`bytes` AS `bytes` from (`seamline_runs` `r` join `seamline_networks` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'traffic') and (`r`.`state` in ('published','live'))) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `ranges`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `ranges` AS select `r`.`dataset` AS `dataset`,`t`.`first` AS `first`,`t`.`last` AS `last`,`t`.`label` AS `label`,`t`.`set` AS `set`,`t`.`family` AS `family`,`t`.`first_key` AS `first_key`,inet6_aton(`t`.`last`) AS `last_key` from (`seamline_runs` `r` join `seamline_ranges` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'ranges') and (`r`.`is_current` = 1)) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `reports`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `reports` AS select `r`.`dataset` AS `dataset`,`t`.`start` AS `start`,`t`.`section` AS `section`,`t`.`method` AS `method`,`t`.`status` AS `status`,`t`.`hits` AS `hits`,`t`.`bytes` AS `bytes`,`t`.`late` AS `late` from (`seamline_runs` `r` join `seamline_reports` `t` on((`t`.`run` = `r`.`id`))) where ((`r`.`job` = 'traffic') and (`r`.`state` in ('published','live'))) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `runs`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_0900_bin */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 SQL SECURITY DEFINER */
/*!50001 VIEW `runs` AS select `seamline_runs`.`dataset` AS `dataset`,`seamline_runs`.`job` AS `job`,`seamline_runs`.`state` AS `state`,`seamline_runs`.`command` AS `command`,`seamline_runs`.`inputs` AS `inputs`,`seamline_runs`.`counts` AS `counts`,`seamline_runs`.`contents` AS `contents`,`seamline_runs`.`started` AS `started`,`seamline_runs`.`finished` AS `finished`,(timestampdiff(MICROSECOND,`seamline_runs`.`started`,`seamline_runs`.`finished`) / 1000000) AS `duration` from `seamline_runs` where (`seamline_runs`.`state` in ('published','live')) */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

