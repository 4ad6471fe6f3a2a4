<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on 127.0.0.1 alone: no multicast, and no shared memory for a killed process to leave. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>cdv_loopback</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>48</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="cdv_loopback" is_default_profile="true">
    <rtps>
      <!-- Data shares discovery's port, and so its order. With a port each, the news that a
           publisher has gone can overtake its last message, which is then dropped. -->
      <port><offsetd3>10</offsetd3></port>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>cdv_loopback</transport_id></userTransports>
      <builtin>
        <!-- A participant that misses the first announcements would wait 3 s for the next. -->
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
        <!-- Naming a unicast locator is what stops Fast DDS adding its multicast one. -->
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
