if(TICKFERRY_INSTALL)
  install(FILES tickferry.js tickferry.d.ts DESTINATION "${CMAKE_INSTALL_DATADIR}/tickferry")
endif()
